import numpy as np
import pytest

from stocot_seg.metrics.bootstrap import Estimate, bootstrap_mean, bootstrap_statistics


def bootstrap_weighted_mean(values, patients):
    return bootstrap_statistics({"mean": lambda weights: values[None] @ weights / weights.sum(axis=0)}, patients)[
        "mean"
    ]


@pytest.fixture(params=[bootstrap_mean, bootstrap_weighted_mean])
def estimate_mean(request):
    return request.param


def test_bootstrap_resamples_patients_not_cases(estimate_mean):
    values, patients = np.random.default_rng(0).normal(0.8, 0.1, 25), np.arange(25).astype(str)
    single, repeated = estimate_mean(values, patients), estimate_mean(values.repeat(9), patients.repeat(9))
    assert (repeated.low, repeated.mean, repeated.high) == pytest.approx((single.low, values.mean(), single.high))
    assert single.high - single.low == pytest.approx(2 * 1.96 * values.std() / 5, rel=0.1)


def test_bootstrap_has_no_interval_for_one_patient(estimate_mean):
    assert estimate_mean(np.array([1.0, 2.0]), ["a", "a"]) == Estimate(1.5, None, None, 2)


def test_bootstrap_has_no_mean_without_values(estimate_mean):
    assert estimate_mean(np.full(2, np.nan), ["a", "b"]) == Estimate(None, None, None, 0)


def test_bootstrap_statistics_bound_the_batch_size():
    batch_sizes = []

    def count_cases(weights):
        batch_sizes.append(weights.size)
        return weights.sum(axis=0, keepdims=True)

    estimates = bootstrap_statistics({"count": count_cases}, np.arange(60_000).astype(str))
    assert estimates == {"count": Estimate(60_000, 60_000, 60_000, 60_000)}
    assert sum(batch_sizes) == 60_000 * 1001
    assert max(batch_sizes) <= 2**22
