"""Schedules over the training budget: the learning rate, the strictness of selection, and scoring passes."""

import math
from collections.abc import Callable

import torch

from stocot_seg.core.settings import Optimiser, Selection
from stocot_seg.methods.protocols import State

_WARM_UP_FRACTION, _DECAY_FRACTION = 0.03, 0.7
_CYCLE_PEAK = 0.3


def compute_learning_rate(optimiser: Optimiser, progress: float) -> float:
    """Return the learning rate of `optimiser.schedule` at `progress`."""
    if optimiser.schedule == "constant":
        return optimiser.learning_rate
    if optimiser.schedule == "trapezoid":
        return optimiser.learning_rate * min(0.05 + progress / _WARM_UP_FRACTION, 1, (1 - progress) / _DECAY_FRACTION)
    if progress < _CYCLE_PEAK:
        return optimiser.learning_rate * (0.04 + 0.96 * math.sin(math.pi / 2 * progress / _CYCLE_PEAK) ** 2)
    return optimiser.learning_rate * math.sin(math.pi / 2 * (1 - progress) / (1 - _CYCLE_PEAK)) ** 2


def compute_strictness(progress: float, selection: Selection) -> float:
    """Return stochastic co-teaching's η: 0 during `selection.delay`, then rising to 1 over `selection.ramp`.

    Example:
        >>> compute_strictness(0.5, Selection(delay=0.25, ramp=0.5))
        0.5
    """
    if selection.ramp == 0:
        return float(progress >= selection.delay)
    return min(max((progress - selection.delay) / selection.ramp, 0.0), 1.0)


def claim_scoring_pass(state: State, progress: float, epochs: float, is_due: Callable[[float, float], bool]) -> bool:
    """Decide whether a scoring pass is due, and if so record it in `state` as done.

    Args:
        state: The method's state.
        progress: The fraction of the budget that is spent.
        epochs: The epochs so far.
        is_due: Decides from the progress and the epochs at the previous scoring pass, both 0 before the first.
    """
    if due := is_due(*(state["reviewed"].tolist() if "reviewed" in state else (0, 0))):
        state["reviewed"] = torch.tensor([progress, epochs], dtype=torch.float64)
    return due


def claim_stage(state: State, key: str, stage: int) -> bool:
    """Return whether `stage`, such as an epoch, is later than `state[key]`, and if so record it there."""
    if is_later := stage > int(state[key]):
        state[key] = torch.tensor(stage)
    return is_later
