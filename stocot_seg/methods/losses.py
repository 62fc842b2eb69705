"""Losses over selected instances. An instance that is not selected has exactly zero gradient."""

import torch
from torch import Tensor


def compute_log_probabilities(logits: Tensor, drawn_as: Tensor | None = None) -> Tensor:
    """Compute the log-probability that each label is *drawn*.

    Args:
        logits: (batch, class, ...).
        drawn_as: (batch, class), the label that stands for each class in each sample. A class that was not annotated
            adds its probability to that label's, so that background there means "background or that class".

    Returns:
        (batch, class, ...).
    """
    if drawn_as is None:
        return logits.log_softmax(dim=1)
    merged = encode_one_hot(drawn_as, logits.shape[1]) @ logits.softmax(dim=1).flatten(2)
    return merged.clamp_min(1e-30).log().view_as(logits)


def encode_one_hot(labels: Tensor, class_count: int) -> Tensor:
    """Convert (batch, ...) labels to float (batch, class, ...), all zero where the label is not a class index.

    Example:
        >>> encode_one_hot(torch.tensor([1, 255]), 2).tolist()
        [[0.0, 1.0], [0.0, 0.0]]
    """
    indices = torch.arange(class_count, dtype=torch.float32, device=labels.device).view(-1, *[1] * (labels.ndim - 1))
    one_hot = indices.new_empty(len(labels), class_count, *labels.shape[1:])
    return torch.eq(labels.float().unsqueeze(1), indices, out=one_hot)  # several times faster than casting booleans


def compute_supervised_loss(log_p: Tensor, targets: Tensor, dice_weight: float) -> Tensor:
    """Compute the mean cross-entropy, plus the batch's soft Dice loss averaged over the foreground classes.

    Args:
        log_p: (batch, class, ...).
        targets: (batch, class, ...), one-hot or soft; all zero for the instances to leave out.
        dice_weight: The factor of the Dice loss.

    Returns:
        A scalar.
    """
    log_p, targets = log_p.reshape(*log_p.shape[:2], -1), targets.reshape(*log_p.shape[:2], -1)
    counts = targets.sum(dim=(0, 2))
    loss = -(log_p * targets).sum() / counts.sum().clamp_min(1)
    if dice_weight:
        foreground = log_p[:, 1:].exp() * targets.sum(dim=1, keepdim=True)
        dice = (2 * (foreground * targets[:, 1:]).sum(dim=(0, 2)) + 1) / (foreground.sum(dim=(0, 2)) + counts[1:] + 1)
        loss = loss + dice_weight * (1 - dice.mean())
    return loss


def compute_confidence(log_p: Tensor, one_hot_labels: Tensor) -> Tensor:
    """Return the (batch, ...) probability of each instance's label, without gradient."""
    return (log_p.detach() * one_hot_labels).sum(dim=1).exp()


def compute_cross_entropy(log_p: Tensor, targets: Tensor) -> Tensor:
    """Return the (batch, ...) cross-entropy of each instance against one-hot or soft `targets`."""
    return -(log_p * targets).sum(dim=1)


def compute_entropy(log_p: Tensor) -> Tensor:
    """Return the (batch, ...) entropy of each instance's prediction."""
    return compute_cross_entropy(log_p, log_p.exp())


def average_losses(losses: Tensor, kept: Tensor, min_count: float = 1) -> Tensor:
    """Return the sum of the `kept` instances' `losses` divided by their number, or by `min_count` if that is larger."""
    return (losses * kept).sum() / kept.sum().clamp_min(min_count)


def compute_prior_divergence(log_p: Tensor, prior: Tensor) -> Tensor:
    """Return KL(prior ‖ the batch's mean prediction), averaged over the cells. `prior` is (class, cell)."""
    mean = log_p.exp().mean(dim=0).clamp_min(1e-12)
    return (prior.xlogy(prior) - prior * mean.log()).sum(dim=0).mean()
