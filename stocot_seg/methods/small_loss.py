"""The small-loss selector of co-teaching (Han et al., 2018)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from stocot_seg.core.settings import Selection
from stocot_seg.methods.composed import ForwardPass
from stocot_seg.methods.noise_estimation import NoiseEstimator
from stocot_seg.methods.schedules import compute_strictness

_MIN_INSTANCES_PER_CLASS = 4


@dataclass(frozen=True)
class SmallLossSelector:
    """Each network keeps its smallest losses: all but the fraction that is estimated to be noise.

    Attributes:
        selection: The schedule of the strictness, and whether to select within each given class.
        estimator: Gives the noise rate.
        find_candidates: Maps a step and its strictness to the (batch, cell) flags of the instances to select from.
        get_corrected_rates: Returns the (class, cell) fractions of labels that are no longer wrong.
    """

    selection: Selection
    estimator: NoiseEstimator
    find_candidates: Callable[[ForwardPass, float], Tensor | bool] = lambda *_: True
    get_corrected_rates: Callable[[], Tensor | float] = lambda: 0

    def __call__(self, forward: ForwardPass) -> list[Tensor]:
        """Return each network's (batch, cell) flags. A cell in which nothing is selected keeps all its labels."""
        batch, noise, eta = forward.batch, self.estimator.model, compute_strictness(forward.progress, self.selection)
        candidates = batch.is_labelled & self.find_candidates(forward, eta)
        if self.selection.by_class and len(batch.labels) >= _MIN_INSTANCES_PER_CLASS * batch.class_count:
            # A rare or slowly learnt class would have all the large losses, and so be erased.
            candidates = candidates[:, None] & batch.one_hot_labels.bool()
            fractions = 1 - eta * (noise.error_rates - self.get_corrected_rates()).clamp_min(0)
            kept = [select_smallest(losses[:, None], candidates, fractions).any(dim=1) for losses in forward.losses]
        else:
            kept = [select_smallest(losses, candidates, 1 - eta * noise.rate) for losses in forward.losses]
        return [torch.where(flags.any(dim=0), flags | batch.is_trusted, batch.is_labelled) for flags in kept]


def select_smallest(losses: Tensor, candidates: Tensor, fraction: float | Tensor) -> Tensor:
    """Flag the `fraction` of the `candidates` with the smallest `losses` along the first axis, rounded.

    Example:
        >>> select_smallest(torch.tensor([3.0, 0, 2]), torch.tensor([True, False, True]), 0.5).tolist()
        [False, False, True]
    """
    ranks = losses.detach().masked_fill(~candidates, torch.inf).argsort(dim=0, stable=True).argsort(dim=0)
    return candidates & (ranks < (fraction * candidates.sum(dim=0)).round())
