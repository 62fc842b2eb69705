"""Classification metrics, as functions of case weights so that they can be bootstrapped."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stocot_seg.core.arrays import BinaryMask, FloatArray
from stocot_seg.metrics.bootstrap import Estimate, Statistic, bootstrap_statistics


def compute_class_scores(
    truth: NDArray[np.integer],
    predicted: NDArray[np.integer],
    scores: FloatArray | None,
    patients: Sequence[str],
    *,
    classes: int,
) -> tuple[dict[str, Estimate], FloatArray]:
    """Compute accuracies and AUCs, with confidence intervals from a bootstrap over patients.

    A cell is one label of a case. Single-label data has one cell per case; multi-label data has a binary cell per
    class.

    Args:
        truth: (case, cell) reference class indices. The value `classes` marks an unlabelled cell.
        predicted: (case, cell) predicted class indices.
        scores: (case, class) scores for single-label data, (case, cell) for multi-label data, or None.
        patients: The patient id of each case.
        classes: The number of classes that a cell can have.

    Returns:
        The estimates by name, and the AUC of each score column (NaN where undefined). `accuracy` is the fraction of
        cases whose labelled cells are all correct, `label_accuracy` the fraction of labelled cells that are correct,
        and `balanced_accuracy` the mean recall. `macro_auc`, the mean AUC, is present only if there are `scores`.
    """
    labelled, correct = truth < classes, truth == predicted
    multi_label = truth.shape[1] > 1 or (scores is not None and scores.shape[1] == 1)
    positives = truth == (1 if multi_label else np.arange(classes))
    one_hot = np.hstack([cell[:, None] == np.arange(classes) for cell in truth.T])
    statistics = {
        "accuracy": _make_ratio((correct | ~labelled).all(axis=1)[:, None], labelled.any(axis=1)[:, None]),
        "label_accuracy": _make_ratio(correct.sum(axis=1)[:, None], labelled.sum(axis=1)[:, None]),
        "balanced_accuracy": _make_ratio(one_hot & correct.repeat(classes, axis=1), one_hot),
    }
    if scores is None:
        return bootstrap_statistics(statistics, patients), np.full(positives.shape[1], np.nan)
    aucs = [_make_auc(*column) for column in zip(scores.T, positives.T, (labelled & ~positives).T, strict=True)]
    statistics["macro_auc"] = lambda weights: np.stack([compute_auc(weights) for compute_auc in aucs])
    with np.errstate(invalid="ignore"):
        return bootstrap_statistics(statistics, patients), statistics["macro_auc"](np.ones((len(truth), 1)))[:, 0]


def _make_ratio(successes: np.ndarray, trials: np.ndarray) -> Statistic:
    """Return the weighted success rate of each column, given (case, column) counts."""
    numerators, denominators = (sparse.csr_array(counts.T * 1.0) for counts in (successes * (trials > 0), trials))
    return lambda weights: (numerators @ weights) / (denominators @ weights)


def _make_auc(scores: FloatArray, is_positive: BinaryMask, is_negative: BinaryMask) -> Statistic:
    """Return the weighted probability that a positive case outscores a negative one, with ties counting half.

    The (case,) scores are sorted into bins once, so that each resample costs only a weighted histogram.
    """
    # Bin 2n + 1 holds the scores equal to edges[n], and bin 2n those strictly between edges[n - 1] and edges[n].
    edges = np.unique(scores[is_positive])
    bins = np.searchsorted(edges, scores, "left") + np.searchsorted(edges, scores, "right")
    positive_bins, negative_bins = (
        sparse.csr_array((np.ones(len(cases)), (bins[cases], cases)), (2 * len(edges) + 1, len(bins)))
        for cases in (np.flatnonzero(is_positive), np.flatnonzero(is_negative))
    )

    def compute_auc(weights: FloatArray) -> FloatArray:
        positives, negatives = positive_bins @ weights, negative_bins @ weights
        negatives_below = negatives.cumsum(axis=0) - negatives / 2
        return np.asarray((positives * negatives_below).sum(axis=0) / (positives.sum(axis=0) * negatives.sum(axis=0)))

    return compute_auc
