"""95% confidence intervals from a percentile bootstrap over patients.

Patients are resampled with all of their cases, because the cases of one patient are not independent. A resample is a
vector of weights, the number of times that each patient was drawn, so no data is copied. The seed is fixed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched

import numpy as np
from numpy.typing import ArrayLike

from stocot_seg.core.arrays import FloatArray

type Statistic = Callable[[FloatArray], FloatArray]
"""Maps (case, resample) weights to (column, resample) values, which are NaN where undefined."""

MEAN_RESAMPLE_COUNT = 2000
_MAX_WEIGHTS_PER_BATCH = 2**22


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% confidence interval.

    Attributes:
        mean: The point estimate; None if there are no values.
        low: The lower bound; None if there are fewer than two independent units (patients or seeds).
        high: The upper bound; None whenever `low` is.
        count: The number of cases or runs that the mean is based on.
    """

    mean: float | None
    low: float | None
    high: float | None
    count: int


def bootstrap_mean(values: ArrayLike, patients: Sequence[str]) -> Estimate:
    """Estimate the mean of per-case values, such as Dice scores.

    Args:
        values: (case,) or (case, column) values. NaN marks a missing value.
        patients: The patient id of each case.

    Returns:
        The mean of the column means, over the columns that have a value.

    Example:
        >>> bootstrap_mean([1, 1, 0, float("nan")], ["a", "a", "b", "c"])
        Estimate(mean=0.6666666666666666, low=0.0, high=1.0, count=3)
    """
    table = np.asarray(values, np.float64).reshape(len(patients), -1)
    if not (has_value := ~np.isnan(table).all(axis=1)).any():
        return Estimate(None, None, None, 0)
    sums, counts = np.nan_to_num(table[has_value]).T, 1.0 - np.isnan(table[has_value]).T
    statistics = {"mean": lambda weights: (sums @ weights) / (counts @ weights)}
    return bootstrap_statistics(statistics, np.array(patients)[has_value], MEAN_RESAMPLE_COUNT)["mean"]


def bootstrap_statistics(
    statistics: Mapping[str, Statistic], patients: ArrayLike, resample_count: int = 1000
) -> dict[str, Estimate]:
    """Estimate any statistics of the cases, such as the AUC, from the same resamples.

    Args:
        statistics: The functions to evaluate, by name.
        patients: The patient id of each case.
        resample_count: The number of resamples. They are evaluated in batches, so that memory is bounded.

    Returns:
        For each name, the mean over the columns in which the statistic is defined.
    """
    patient_ids, indices = np.unique(np.asarray(patients), return_inverse=True)
    batches = batched(range(resample_count), max(1, _MAX_WEIGHTS_PER_BATCH // len(indices)), strict=False)
    with np.errstate(invalid="ignore"):
        results = {name: [statistic(np.ones((len(indices), 1)))] for name, statistic in statistics.items()}
        for batch in batches:
            weights = _sample_weights(len(patient_ids), len(batch), seed=batch[0])[indices]
            for name, statistic in statistics.items():
                results[name].append(statistic(weights))
        return {name: _build_estimate(np.hstack(results[name]).T, len(indices), len(patient_ids)) for name in results}


def _build_estimate(values: FloatArray, case_count: int, patient_count: int) -> Estimate:
    """Summarise (1 + resample, column) values, whose first row is that of the original sample. NaN is skipped."""
    means = np.nansum(values, axis=1) / np.count_nonzero(~np.isnan(values), axis=1)
    if np.isnan(means[0]):
        return Estimate(None, None, None, 0)
    low, high = np.nanpercentile(means[1:], [2.5, 97.5]).tolist() if patient_count > 1 else (None, None)
    return Estimate(float(means[0]), low, high, case_count)


@lru_cache(maxsize=2)
def _sample_weights(patient_count: int, resample_count: int, seed: int) -> FloatArray:
    """Sample (patient, resample) weights. They are cached, as most metrics and labels have the same patients."""
    draws = np.random.default_rng(seed).integers(patient_count, size=(patient_count, resample_count))
    bins = draws * resample_count + np.arange(resample_count)
    return np.bincount(bins.ravel(), minlength=bins.size).reshape(bins.shape).astype(np.float64)
