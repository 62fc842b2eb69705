"""A linear model of simple features. On few, very noisy labels it finds signal that a network misses."""

import torch
from torch import Tensor

_PENALTIES = torch.logspace(0, 5, 11).tolist()
_MIN_PROBABILITY = 1e-3


def predict_leave_one_out(features: Tensor, one_hot_labels: Tensor) -> Tensor:
    """Predict each case's labels by ridge regression on all *other* cases.

    Args:
        features: (case, feature).
        one_hot_labels: (case, class, cell), all zero where there is no label.

    Returns:
        (case, class, cell) probabilities, for the penalty with the least leave-one-out error.
    """
    frequencies = one_hot_labels.sum(dim=0) / one_hot_labels.sum(dim=(0, 1)).clamp_min(1)
    targets = (one_hot_labels - frequencies * one_hot_labels.sum(dim=1, keepdim=True)).flatten(1)
    standardised = (features - features.mean(dim=0)) / features.std(dim=0, correction=0).clamp_min(1e-3)
    basis, singular_values, _ = torch.linalg.svd(standardised, full_matrices=False)

    def predict_targets(penalty: float) -> Tensor:
        shrunk = basis * singular_values**2 / (singular_values**2 + penalty)
        leverage = (shrunk * basis).sum(dim=1, keepdim=True)
        return torch.div(shrunk @ (basis.T @ targets) - leverage * targets, 1 - leverage)

    best = min(map(predict_targets, _PENALTIES), key=lambda predicted: float((predicted - targets).square().sum()))
    scores = (best.view_as(one_hot_labels) + frequencies).clamp_min(_MIN_PROBABILITY)
    return scores / scores.sum(dim=1, keepdim=True)


def compute_label_correlation(probabilities: Tensor, one_hot_labels: Tensor) -> float:
    """Return the correlation of (case, class, cell) probabilities with the labels. Calibration does not affect it."""
    is_labelled = one_hot_labels.sum(dim=1, keepdim=True)
    centred = [
        (is_labelled * (item - (item * is_labelled).sum(dim=0) / is_labelled.sum(dim=0).clamp_min(1))).flatten()
        for item in (probabilities, one_hot_labels)
    ]
    return float(torch.cosine_similarity(centred[0], centred[1], dim=0))
