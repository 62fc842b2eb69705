"""Ordinary supervised training."""

from typing import Any

from numpy.random import Generator

from stocot_seg.methods.base import Method, run_supervised_step
from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.methods.protocols import LearnerGroup


class Plain(Method[Any]):
    """One network that learns from every given label."""

    network_count = 1

    def run_step(self, learners: LearnerGroup, batch: Batch, progress: float, rng: Generator) -> Outcome:
        """Train on all labels of `batch`."""
        return run_supervised_step(learners, batch, self.settings.optimiser.dice_weight)
