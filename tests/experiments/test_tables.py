"""The statistics and the formatting of a comparison's tables."""

import pytest
from scipy import stats

from stocot_seg.io.tables import format_markdown_table
from stocot_seg.metrics.comparisons import estimate_mean_over_seeds, run_signed_rank_test


def test_estimate_mean_over_seeds_matches_scipy_interval():
    expected = stats.ttest_1samp([1, 2, 3], 0).confidence_interval()
    assert estimate_mean_over_seeds([1, 2, 3]).high == pytest.approx(expected.high)


def test_signed_rank_test_is_one_sided_over_shared_patients():
    candidate_runs = [{patient: index + 1 for index, patient in enumerate("abcde")}]
    baseline_runs = [dict.fromkeys("abcdef", 0)]
    assert run_signed_rank_test(candidate_runs, baseline_runs, higher_is_better=True) == (5, 1 / 32)
    assert run_signed_rank_test(candidate_runs, baseline_runs, higher_is_better=False) == (5, 1)
    assert run_signed_rank_test(candidate_runs, candidate_runs, higher_is_better=True) == (5, 1)


def test_format_markdown_table_escapes_markup():
    assert format_markdown_table([{"a_b": "<b>|*x*", "c": None}]) == "| a_b |\n| --- |\n| \\<b\\>\\|\\*x\\* |\n"
