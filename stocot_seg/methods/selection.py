"""The selection rule of stochastic co-teaching (de Vos, Jansen and Išgum, Scientific Reports, 2023)."""

import math

import torch
from numpy.random import Generator, default_rng
from torch import Tensor

from stocot_seg.core.settings import Selection
from stocot_seg.methods.losses import compute_confidence, encode_one_hot

MIN_KEPT_FRACTION = 0.1
MAX_DRAWS = 5


def sample_thresholds(shape: torch.Size, selection: Selection, rng: Generator, device: torch.device) -> Tensor:
    """Draw Beta thresholds of `shape`, (batch, ...): one tile per sample, repeated along every axis."""
    batch_size, *sizes = shape
    tile_shape = [min(size, selection.tile) for size in sizes]
    tiles = torch.from_numpy(rng.beta(selection.alpha, selection.beta, (batch_size, *tile_shape))).float().to(device)
    return tiles.repeat(1, *(math.ceil(size / selection.tile) for size in sizes))[:, *map(slice, sizes)]


def select_confident(confidence: Tensor, eta: float | Tensor, selection: Selection, rng: Generator) -> Tensor:
    """Select the instances whose confidence exceeds a random threshold.

    Args:
        confidence: (batch, ...) probabilities of the given labels.
        eta: Scales the thresholds, for all instances or for each. Where it is 0, an instance is always kept.
        selection: The Beta distribution and the tile size.
        rng: The source of the thresholds.

    Returns:
        (batch, ...) flags of the kept instances.
    """
    thresholds = (eta * sample_thresholds(confidence.shape, selection, rng, confidence.device)).clamp_(0.01, 0.99)
    return (confidence > thresholds) | (eta == 0)


def select_with_retries(
    confidence: Tensor, is_labelled: Tensor, eta: float, selection: Selection, rng: Generator
) -> Tensor | None:
    """Repeat `select_confident` until `MIN_KEPT_FRACTION` of the labels is kept. Return None after `MAX_DRAWS`."""
    for _ in range(MAX_DRAWS):
        kept = select_confident(confidence, eta, selection, rng) & is_labelled
        if kept.count_nonzero() >= MIN_KEPT_FRACTION * is_labelled.count_nonzero():
            return kept
    return None


def select_labels(
    logits: Tensor, labels: Tensor, *, eta: float = 1, alpha: float = 32, beta: float = 2, rng: Generator | None = None
) -> Tensor:
    """Select the labels that one network keeps for its peer to learn from, in a training loop of your own.

    A label is kept if the network's probability for it exceeds `eta` times a draw from Beta(`alpha`, `beta`).

    Args:
        logits: (batch, class, ...); or (batch, label) for multi-label data.
        labels: (batch, ...) class indices; or (batch, label) zeros and ones. Other values are never kept.
        eta: The strictness, from 0 (keep all) to 1. Raise it early in training.
        alpha: The first parameter of the Beta distribution.
        beta: Its second parameter.
        rng: The source of the thresholds; by default one seeded from torch's generator.

    Returns:
        Boolean flags in the shape of `labels`, true where the label is kept.

    Raises:
        ValueError: If `alpha` or `beta` is not positive.

    Example:
        >>> select_labels(torch.tensor([[9.0, 0], [9, 0]]), torch.tensor([0, 1])).tolist()
        [True, False]
    """
    selection = Selection(alpha=alpha, beta=beta)
    if logits.shape == labels.shape:
        logits = torch.stack([torch.zeros_like(logits), logits], dim=1)
        if labels.ndim < 3:  # each label gets its own threshold
            selection = selection.model_copy(update={"tile": max(labels.shape[1:], default=1)})
    one_hot = encode_one_hot(labels, logits.shape[1])
    confidence = compute_confidence(logits.float().log_softmax(dim=1), one_hot)
    rng = rng or default_rng(int(torch.randint(2**62, ())))
    return select_confident(confidence, eta, selection, rng) & one_hot.any(dim=1)
