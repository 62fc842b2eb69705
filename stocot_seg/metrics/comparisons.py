"""Statistics that compare methods over runs with different seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from stocot_seg.metrics.bootstrap import Estimate


def estimate_mean_over_seeds(values: Sequence[float]) -> Estimate:
    """Return the mean of one value per seed, with Student's 95% confidence interval if there are at least two."""
    if len(values) < 2:
        return Estimate(values[0] if values else None, None, None, len(values))
    mean, half_width = float(np.mean(values)), float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
    return Estimate(mean, mean - half_width, mean + half_width, len(values))


def run_signed_rank_test(
    candidate_runs: Sequence[Mapping[str, float]],
    baseline_runs: Sequence[Mapping[str, float]],
    *,
    higher_is_better: bool,
) -> tuple[int, float]:
    """Run Wilcoxon's one-sided signed-rank test on the per-patient scores of two methods.

    A pair is one patient's mean score over the seeds, for each method. Patients missing from any run are skipped.

    Args:
        candidate_runs: For each seed, the candidate method's score by patient id.
        baseline_runs: The same for the baseline method.
        higher_is_better: Whether the alternative hypothesis is that the candidate scores higher; otherwise, lower.

    Returns:
        The number of pairs, and the p-value, which is 1 if no pair differs.
    """
    patients = set.intersection(*map(set, (*candidate_runs, *baseline_runs)))
    candidate_means = np.mean([[run[patient] for patient in patients] for run in candidate_runs], axis=0)
    baseline_means = np.mean([[run[patient] for patient in patients] for run in baseline_runs], axis=0)
    differences = (candidate_means - baseline_means).round(12)  # so that floating-point error does not break ties
    if not differences.any():
        return len(patients), 1.0
    alternative = "greater" if higher_is_better else "less"
    return len(patients), float(stats.wilcoxon(differences, alternative=alternative).pvalue)
