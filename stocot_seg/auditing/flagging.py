"""From the measures of all cases to the odds that each structure is wrong, with no noise rate and no clean set.

Correct masks resemble one another, whereas wrong masks differ in many ways, so the densest group is the reference.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp

from stocot_seg.auditing.measures import Measures
from stocot_seg.auditing.styles import MIN_CASES_FOR_TWO_STYLES, fit_styles
from stocot_seg.core.arrays import FloatArray

MIN_LEARNT_DICE = 0.5
"""A structure is scored once a quarter of its masks reach this Dice. Until then, disagreement is the model's error."""
MAX_FRAGMENTED_FRACTION = 0.2
"""If this fraction of its masks has several components, a structure is expected to have several, as lesions do."""
OUTLIER_Z_SCORE = 4.0
"""With a boundary error this many standard deviations above the median, a structure is as likely wrong as correct."""
MIN_STRICTNESS = 0.1
"""Up to this error probability the strictness at a boundary is 0, so that every label there is kept."""
INTERIOR_STRICTNESS = 0.9
"""The lower bound of the strictness in the interior of a learnt structure."""
NEGLIGIBLE_LOG_ODDS = -30.0
"""Stands for no evidence of an error."""
SKIPPED_SLICES_LOG_ODDS = 5


@dataclass(frozen=True, eq=False)
class Verdict:
    """The result of comparing one case with all others. Every array is (class,), and lengths are in voxels.

    Attributes:
        log_odds: The log-odds that the structure is wrong. Higher is more suspect; a trusted case has minus infinity.
        typical_bias: The boundary bias of correct masks. Where it is not 0, the model is biased.
        typical_error: The upper limit of the boundary error that is common in correct masks.
        learnt: Whether the model predicts the structure well enough to score it.
        single_component: Whether the structure is nearly always annotated as one connected component, so that a second
            predicted component is the model's error.
    """

    log_odds: FloatArray
    typical_bias: FloatArray
    typical_error: FloatArray
    learnt: NDArray[np.bool_]
    single_component: NDArray[np.bool_]

    @property
    def error_probability(self) -> FloatArray:
        """(class,) the probability that each structure is wrong."""
        return np.asarray(expit(self.log_odds))

    @property
    def suspicion(self) -> float:
        """The highest error probability of any structure, from 0 to 1."""
        return float(self.error_probability.max())

    @property
    def flagged(self) -> bool:
        """Whether some structure is more likely wrong than correct."""
        return self.suspicion > 0.5

    @property
    def strictness(self) -> FloatArray:
        """(2, class) the factor on each given label's selection thresholds: near its boundary, and in its interior.

        Even a correct mask is uncertain at its boundary, but deep inside a structure the probability of another
        structure is evidence of an error. Background takes `suspicion`, because it can hide any missed structure.
        """
        probabilities = np.concatenate([[self.suspicion], self.error_probability[1:]])
        boundary = np.where(probabilities > MIN_STRICTNESS, probabilities, 0)
        interior = np.maximum(boundary, INTERIOR_STRICTNESS * (self.learnt & np.isfinite(self.log_odds)))
        return np.stack([boundary, interior])

    def apply_caution(self, caution: float, undetected: NDArray[np.bool_]) -> Verdict:
        """Derive a verdict that is safe to train on.

        Args:
            caution: The amount to subtract from the log-odds.
            undetected: (class,) the structures that the model misses in this case. They may just be hard, so they
                stay as annotated; otherwise the model would be trained to keep missing them.

        Returns:
            The more cautious verdict.
        """
        log_odds = np.minimum(self.log_odds - caution, np.where(undetected, NEGLIGIBLE_LOG_ODDS, math.inf))
        return replace(self, log_odds=log_odds, learnt=self.learnt & ~undetected)


def compute_verdicts(
    measures: Sequence[Measures], trusted: Sequence[bool] | None = None, caution: float | None = None
) -> list[Verdict]:
    """Score every case against the others, by boundary bias, boundary error and skipped slices.

    Args:
        measures: Those of each case.
        trusted: Per case, whether its mask is known to be correct. Trusted cases are never suspect, and decide
            between two annotation styles.
        caution: Given during training: see `Verdict.apply_caution`.

    Returns:
        A verdict per case, in the order of `measures`.
    """
    # Each array of `table` is (case, class).
    table = Measures(*(np.stack([getattr(case, field.name) for case in measures]) for field in fields(Measures)))
    biases, counts = table.boundary_bias, table.component_count
    single_component = (counts > 1).sum(axis=0) < MAX_FRAGMENTED_FRACTION * (counts > 0).sum(axis=0)
    errors = np.where(single_component, table.boundary_error, np.hypot(table.boundary_error, table.stray_error))
    is_trusted = np.zeros(len(measures), bool) if trusted is None else np.asarray(trusted, bool)
    learnt = np.array([label == 0 or _is_learnt(dice) for label, dice in enumerate(table.dice.T)])
    log_odds, (typical_bias, typical_error) = np.full(biases.shape, NEGLIGIBLE_LOG_ODDS), np.zeros((2, len(learnt)))
    mixtures = {label: fit_styles(biases[~np.isnan(biases[:, label]), label]) for label in np.flatnonzero(learnt)[1:]}
    # An error in one structure also shows in its neighbours, so each fit excludes the cases that are already suspect.
    for label, mixture in sorted(mixtures.items(), key=lambda item: -item[1].separation):
        measured = ~np.isnan(biases[:, label])
        inliers = measured & (log_odds.max(axis=1) < 0)
        if MIN_CASES_FOR_TWO_STYLES <= inliers.sum() < measured.sum():
            mixture = fit_styles(biases[inliers, label])
        style = mixture.select_correct_style(biases[measured & is_trusted, label])
        typical_bias[label] = mixture.centres[style]
        log_odds[measured, label] = mixture.compute_log_odds(biases[measured, label], style)
        inliers = measured & (log_odds.max(axis=1) < 0)
        error_log_odds, typical_error[label] = _score_boundary_errors(errors[:, label], inliers)
        slice_log_odds = np.where(table.has_skipped_slices[:, label], SKIPPED_SLICES_LOG_ODDS, NEGLIGIBLE_LOG_ODDS)
        log_odds[:, label] = logsumexp([log_odds[:, label], error_log_odds, slice_log_odds], axis=0)
    log_odds -= math.log(max(len(mixtures) / 2, 1))  # Each further structure is another chance of a false positive.
    # Compress large values, so that the worst cases still differ after conversion to probabilities.
    log_odds = np.minimum(log_odds, 6 + np.log1p(np.abs(log_odds - 6)))
    log_odds[is_trusted] = -math.inf
    verdicts = [Verdict(row, typical_bias, typical_error, learnt, single_component) for row in log_odds]
    if caution is None:
        return verdicts
    return [verdict.apply_caution(caution, row) for verdict, row in zip(verdicts, table.undetected, strict=True)]


def _is_learnt(dice: FloatArray) -> bool:
    return bool((dice > 0).any() and np.nanpercentile(dice, 75) >= MIN_LEARNT_DICE)


def _score_boundary_errors(errors: FloatArray, inliers: NDArray[np.bool_]) -> tuple[FloatArray, float]:
    """Compute the log-odds that each of (case,) boundary errors is a wrong mask's, and the limit for correct masks.

    A log-normal distribution is fitted to the `inliers` by iterative trimming. A wrong mask only increases the error,
    so the standard deviation is taken from the lower half. Two typical values stabilise the fit to a small data set.
    """
    log_errors = np.log(errors + 0.25)
    reference = np.concatenate([log_errors[inliers], [-0.6, -0.1]])
    for _ in range(5):
        lower, median = np.percentile(reference, [16, 50])
        deviation = max(median - lower, 0.15)
        reference = reference[reference < median + 2.5 * deviation]
    log_odds = np.nan_to_num(2.5 * ((log_errors - median) / deviation - OUTLIER_Z_SCORE), nan=NEGLIGIBLE_LOG_ODDS)
    return log_odds, math.exp(median + 2 * deviation) - 0.25
