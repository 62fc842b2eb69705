"""The audit of class labels.

A "cell" is one label of a case. A case has one cell or, if the task is multi-label, a two-class cell per label.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stocot_seg.auditing.transition import (
    MIN_PROBABILITY,
    compute_likelihoods,
    estimate_noise_rate,
    estimate_transition,
    normalise_probabilities,
    unmix_probabilities,
)
from stocot_seg.core.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class LabelAudit:
    """The result of `audit_labels`.

    Attributes:
        given: (case, cell) the given class indices. An index past the last class means that there is no label.
        beliefs: (case, class, cell) the posterior probabilities of the true class, given the model and the label.
        noise_rate: The estimated fraction of labels that are wrong.
    """

    given: NDArray[np.integer]
    beliefs: FloatArray
    noise_rate: float

    @property
    def error_probability(self) -> FloatArray:
        """(case, cell) the probability that each label is wrong; 0 where there is no label."""
        is_other_class = self.given[:, None] != np.arange(self.beliefs.shape[1])[:, None]
        return np.asarray((self.beliefs * is_other_class).sum(axis=1) * (self.given < self.beliefs.shape[1]))

    @property
    def suspicion(self) -> FloatArray:
        """(case,) the highest error probability among the labels of each case. Higher is more suspect."""
        return np.asarray(self.error_probability.max(axis=1))

    @property
    def corrected(self) -> NDArray[np.integer]:
        """(case, cell) the given labels, each replaced where another class has a posterior above 0.5."""
        replaced = (self.error_probability > 0.5) & (self.beliefs.max(axis=1) > 0.5)
        return np.where(replaced, self.beliefs.argmax(axis=1), self.given)


def audit_labels(
    labels: ArrayLike,
    probabilities: ArrayLike,
    *,
    trusted: Sequence[bool] | None = None,
    transition: FloatArray | None = None,
) -> LabelAudit:
    """Find and correct wrong class labels from a model's probabilities.

    Args:
        labels: (case,) class indices; or (case, label) zeros and ones; or (case, cell) as in `LabelAudit`.
        probabilities: (case, class), (case, label) or (case, class, cell), respectively. Those for cases that the
            model was not trained on work best.
        trusted: Per case, whether its labels are known to be correct.
        transition: (cell, true class, given class) the noise, if it is known. By default `estimate_transition` is used.

    Returns:
        The posterior of each true class, and the suspicion and corrections that follow from it.

    Raises:
        ValueError: If the shapes do not match, a label is negative, or a probability lies outside [0, 1].

    Example:
        >>> classes = np.arange(200) % 2
        >>> noisy_labels = classes ^ (np.arange(200) % 5 == 0)
        >>> audit = audit_labels(noisy_labels, np.eye(2)[classes])
        >>> round(audit.noise_rate, 1), bool((audit.corrected[:, 0] == classes).all())
        (0.2, True)
    """
    labels, scores = np.asarray(labels).astype(np.int64), np.asarray(probabilities, np.float64)
    if scores.ndim == 2:
        scores = scores[..., None] if labels.ndim == 1 else np.stack([1 - scores, scores], axis=1)
    labels = labels.reshape(len(labels), -1)
    if scores.shape[::2] != labels.shape or labels.min() < 0 or not ((scores >= 0) & (scores <= 1)).all():
        raise ValueError(
            f"labels {labels.shape} with minimum {labels.min()} do not index probabilities {scores.shape} from "
            f"{scores.min():.3g} to {scores.max():.3g}. Pass, per case, class indices and values in [0, 1]."
        )
    transition = estimate_transition(scores, labels) if transition is None else transition
    likelihoods = compute_likelihoods(transition, labels, trusted)
    # A model that has learnt the noise predicts given labels, not true classes. Unmix them if that fits better.
    priors = normalise_probabilities(scores.clip(MIN_PROBABILITY)), unmix_probabilities(scores, transition)
    best_joint = max((prior * likelihoods for prior in priors), key=lambda joint: np.log(joint.sum(axis=1)).sum())
    return LabelAudit(labels, normalise_probabilities(best_joint), estimate_noise_rate(transition, labels))
