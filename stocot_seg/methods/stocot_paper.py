"""Stochastic co-teaching as published (de Vos, Jansen and Išgum, Scientific Reports, 2023)."""

from typing import Any

import torch
from numpy.random import Generator

from stocot_seg.methods.base import Method, predict_batch
from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.methods.losses import compute_confidence, compute_supervised_loss
from stocot_seg.methods.protocols import LearnerGroup
from stocot_seg.methods.schedules import compute_strictness
from stocot_seg.methods.selection import select_with_retries


class StocotPaper(Method[Any]):
    """Each network steps on the mean cross-entropy of the instances that its peer kept."""

    averages_weights = False

    def run_step(self, learners: LearnerGroup, batch: Batch, progress: float, rng: Generator) -> Outcome | None:
        """Train on `batch`, unless a network in any process keeps too few labels."""
        selection, rngs, targets = self.settings.selection, rng.spawn(2), batch.one_hot_labels
        log_p, eta = predict_batch(learners, batch), compute_strictness(progress, selection)

        def select_instances(index: int) -> torch.Tensor | None:
            confidence = compute_confidence(log_p[index], targets)
            return select_with_retries(confidence, batch.is_labelled, eta, selection, rngs[index])

        kept = [mask for mask in learners.map_networks(select_instances) if mask is not None]
        if learners.all_gather(torch.tensor([len(kept)])).min() < 2:
            return None
        loss = learners.step_optimisers(
            lambda index: compute_supervised_loss(log_p[index], targets * kept[1 - index].unsqueeze(1), dice_weight=0)
        )
        return Outcome(loss, log_p, kept)
