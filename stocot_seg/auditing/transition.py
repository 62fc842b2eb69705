"""The noise transition matrix of class labels: how often each true class is given each label.

Probabilities are (case, class, cell), labels are (case, cell), and a transition matrix is (cell, true class, given
class). A case has one cell or, if the task is multi-label, a two-class cell per label. A label past the last class
means that there is no label.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stocot_seg.core.arrays import FloatArray

CONFIDENT_FRACTIONS = (0.1, 0.2, 0.4, 0.8)
"""The candidate sizes of the set of most confident predictions, from which the common noise rate is estimated."""
MIN_CONFIDENT_COUNT = 80
MODEL_ERROR_FRACTION = 0.3
"""Even confident predictions err on a hard task: by this fraction of the excess of the overall mismatch rate."""
WEAK_MODEL_MARGIN = 5
"""With few cases, an unconfident and often mismatching model errs by more: this factor on weakness / sqrt(count)."""
MIN_TRANSITION_PROBABILITY = 2e-4
"""Too small to change a label, but enough to rank the labels where no noise was detected."""
MIN_LEARNT_Z_SCORE = 2.0
"""The labels of a class can be suspect only if they correlate with its probability by this many standard errors."""
MIN_PROBABILITY = 1e-3


def estimate_transition(probabilities: NDArray[np.floating], labels: NDArray[np.integer]) -> FloatArray:
    """Estimate the probability of each given label for each true class.

    Where a model is most confident, its mismatch with the labels is their noise. Elsewhere it may be the model's
    error, so one common rate is used for all classes except those that the model separates throughout.

    Args:
        probabilities: (case, class, cell), preferably from a model that was not trained on these cases.
        labels: (case, cell) the given labels.

    Returns:
        (cell, true class, given class), summing to 1 over the last axis.
    """
    common_rate = _estimate_common_rate(probabilities, labels)
    labelled = labels < probabilities.shape[1]
    cells = ((probabilities[rows, :, cell], labels[rows, cell]) for cell, rows in enumerate(labelled.T))
    return np.stack([_estimate_cell_transition(*cell, common_rate) for cell in cells])


def create_uniform_transition(rate: float, classes: int, cells: int) -> FloatArray:
    """Create (cells, classes, classes) for labels that are wrong with probability `rate`, equally for all classes.

    Example:
        >>> create_uniform_transition(0.25, classes=2, cells=1).tolist()
        [[[0.75, 0.25], [0.25, 0.75]]]
    """
    return np.tile(np.where(np.eye(classes), 1 - rate, rate / (classes - 1)), (cells, 1, 1))


def normalise_probabilities(values: FloatArray) -> FloatArray:
    """Scale (case, class, cell) values to sum to 1 over the classes."""
    return np.asarray(values / values.sum(axis=1, keepdims=True))


def unmix_probabilities(scores: NDArray[np.floating], transition: FloatArray) -> FloatArray:
    """Convert (case, class, cell) probabilities of noisy labels to those of true classes, by inverting `transition`."""
    return normalise_probabilities(np.einsum("ngk,kgt->ntk", scores, np.linalg.pinv(transition)).clip(MIN_PROBABILITY))


def compute_likelihoods(
    transition: FloatArray, labels: NDArray[np.integer], trusted: ArrayLike | None = None
) -> FloatArray:
    """Compute the probability of each given label under each true class.

    Args:
        transition: (cell, true class, given class).
        labels: (case, cell) the given labels.
        trusted: (case,) whether the labels are known to be correct. Those cases use the identity matrix.

    Returns:
        (case, class, cell). Where there is no label, every class has likelihood 1.
    """
    cells, classes, _ = transition.shape
    tables = np.stack([transition.clip(MIN_TRANSITION_PROBABILITY), np.broadcast_to(np.eye(classes), transition.shape)])
    tables = np.concatenate([tables, np.ones((2, cells, classes, 1))], axis=3)
    is_trusted = np.zeros(len(labels), int) if trusted is None else np.asarray(trusted, int)
    return np.asarray(tables[is_trusted[:, None], np.arange(cells), :, labels.clip(max=classes)].transpose(0, 2, 1))


def estimate_error_rates(transition: FloatArray, labels: NDArray[np.integer]) -> FloatArray:
    """Estimate, for each given class, the fraction of its labels that are wrong.

    Args:
        transition: (cell, true class, given class).
        labels: (case, cell) the given labels.

    Returns:
        (cell, given class).
    """
    true_frequencies = given_frequencies = _compute_frequencies(labels, transition.shape[1])
    for _ in range(50):  # Expectation maximisation of the true class frequencies.
        joint = true_frequencies[..., None] * transition
        posteriors = joint / joint.sum(axis=1, keepdims=True).clip(1e-12)
        true_frequencies = (posteriors * given_frequencies[:, None]).sum(axis=2)
    return np.asarray(1 - np.diagonal(posteriors, axis1=1, axis2=2))


def estimate_noise_rate(transition: FloatArray, labels: NDArray[np.integer]) -> float:
    """Estimate the fraction of (case, cell) `labels` that are wrong under `transition`, averaged over the cells."""
    frequencies = _compute_frequencies(labels, transition.shape[1])
    return float((estimate_error_rates(transition, labels) * frequencies).sum(axis=1).mean())


def _compute_frequencies(labels: NDArray[np.integer], classes: int) -> FloatArray:
    """Compute (cell, class): the fraction of each cell's labels that name each class."""
    counts = np.stack([np.bincount(cell[cell < classes], minlength=classes) for cell in labels.T])
    return np.asarray(counts / counts.sum(axis=1, keepdims=True).clip(1))


def _estimate_common_rate(probabilities: NDArray[np.floating], labels: NDArray[np.integer]) -> float:
    """Estimate one noise rate for all classes. It is 0 unless significant: a weak model's errors resemble noise."""
    classes, predicted = probabilities.shape[1], probabilities.argmax(axis=1)
    labelled = labels < classes
    confidence = probabilities.max(axis=1)[labelled]
    order = np.argsort(-confidence, kind="stable")
    mismatches = (predicted != labels)[labelled][order]
    chance_rates = 1 - _compute_frequencies(labels, classes)[np.arange(labels.shape[1]), predicted][labelled][order]
    # Use as many of the most confident predictions as minimise the upper bound of their mismatch rate.
    min_count = min(MIN_CONFIDENT_COUNT, len(order) // 2)
    subsets = [mismatches[: max(math.ceil(fraction * len(order)), min_count)] for fraction in CONFIDENT_FRACTIONS]
    confident = min(subsets, key=lambda subset: _compute_rate(subset, z=3))
    if not len(confident):
        return 0
    overall_rate = _compute_rate(mismatches)
    # A model that predicts the most frequent class for every case would make all other labels look like noise.
    if _compute_rate(confident, z=3) > chance_rates[: len(confident)].mean() and overall_rate > chance_rates.mean() / 2:
        return 0
    model_error_rate = MODEL_ERROR_FRACTION * max(overall_rate - _compute_rate(confident), 0)
    weakness = min(overall_rate, 3 * float(1 - confidence.mean()))
    threshold = model_error_rate + WEAK_MODEL_MARGIN * weakness / math.sqrt(len(order))
    return _compute_rate(confident, z=-1) - model_error_rate if _compute_rate(confident, z=-3) > threshold else 0


def _estimate_cell_transition(scores: NDArray[np.floating], labels: NDArray[np.integer], rate: float) -> FloatArray:
    """Estimate (true class, given class) for one cell, from (case, class) `scores` and (case,) `labels`.

    The cases that score highest for a class are taken to belong to it. Their mismatch rate is that class's noise rate
    if it is better than chance and holds for the next cases in the ranking too. Other classes get the common `rate`.
    """
    classes = scores.shape[1]
    counts, noise = np.bincount(labels, minlength=classes), np.zeros((classes, classes))
    learnt = np.array([_is_correlated(scores[:, label], labels == label) for label in range(classes)])
    for label in np.flatnonzero(counts):
        ranked = labels[np.argsort(-scores[:, label], kind="stable")]
        top, following = np.split(ranked[: round(0.85 * counts[label])], [math.ceil(counts[label] / 2)])
        class_rate = _compute_rate(top != label)
        beats_chance = _compute_rate(top != label, z=3) < 1 - counts[label] / len(labels)
        separated = beats_chance and _compute_rate(following != label, z=2) < min(1.25 * class_rate + 0.02, 0.5)
        fractions = (np.bincount(top, minlength=classes) + counts / len(labels)) / (len(top) + 1)
        fractions[label] = 0
        noise[label] = _cap_fractions(fractions, class_rate if separated else rate)
    noise[:, ~learnt] = 0
    return np.asarray(noise + np.diag(1 - noise.sum(axis=1)))


def _compute_rate(events: NDArray[np.bool_], z: float = 0) -> float:
    """Compute the fraction of true `events`, or its Wilson score bound at `z` standard errors: upper if positive."""
    count, event_count = len(events), np.count_nonzero(events)
    if not count:
        return float(z > 0)
    margin = z * math.sqrt(event_count * (count - event_count) / count + z**2 / 4)
    return float((event_count + z**2 / 2 + margin) / (count + z**2))


def _is_correlated(scores: NDArray[np.floating], positives: NDArray[np.bool_]) -> bool:
    if positives.all() or not positives.any() or not np.ptp(scores):
        return False
    return bool(np.corrcoef(scores, positives)[0, 1] * math.sqrt(len(positives)) > MIN_LEARNT_Z_SCORE)


def _cap_fractions(fractions: FloatArray, total: float) -> FloatArray:
    """Cap `fractions` at one level, so that they sum to at most `total`. The excess is the model's confusion."""
    ascending = np.sort(fractions)
    caps = (total - np.cumsum(ascending) + ascending) / np.arange(len(fractions), 0, -1)
    return np.asarray(np.minimum(fractions, caps.max()))
