"""The selection rule of stochastic co-teaching."""

import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st
from scipy import stats

from stocot_seg.core.settings import Selection
from stocot_seg.methods.selection import sample_thresholds, select_confident, select_labels, select_with_retries

CPU = torch.device("cpu")


class FakeGenerator:
    """A random generator whose successive Beta draws are the given constants."""

    def __init__(self, *values):
        self.remaining_values = list(values)

    def beta(self, alpha, beta, shape):
        return np.full(shape, self.remaining_values.pop(0))


@given(st.lists(st.integers(1, 40), min_size=1, max_size=3))
def test_sample_thresholds_repeats_one_tile_per_patch_for_any_shape(sizes):
    thresholds = sample_thresholds(torch.Size([2, *sizes]), Selection(), np.random.default_rng(0), CPU).numpy()
    assert thresholds.shape == (2, *sizes)
    for patch in thresholds:
        assert np.array_equal(patch, patch[np.ix_(*(np.arange(size) % 16 for size in sizes))])
    assert len(np.unique(thresholds)) > 0.99 * 2 * np.prod(np.minimum(sizes, 16))


@pytest.mark.parametrize(("alpha", "beta"), [(32, 2), (2, 8)])
def test_sample_thresholds_follows_beta_distribution(alpha, beta):
    selection = Selection(alpha=alpha, beta=beta)
    thresholds = sample_thresholds(torch.Size([16, 16, 16]), selection, np.random.default_rng(0), CPU)
    assert stats.kstest(thresholds.ravel(), stats.beta(alpha, beta).cdf).pvalue > 0.05


@pytest.mark.parametrize(
    ("confidence", "eta", "expected_fraction"),
    [(0.8, 1, 0.006), (0.9, 1, 0.14), (0.98, 1, 0.86), (0.45, 0.5, 0.14), (0.991, 1, 1), (0.009, 0.001, 0), (0, 0, 1)],
)
def test_select_confident_scales_and_clamps_thresholds(confidence, eta, expected_fraction):
    kept = select_confident(torch.full((200, 16, 16), float(confidence)), eta, Selection(), np.random.default_rng(0))
    assert kept.float().mean() == pytest.approx(expected_fraction, abs=0.006 if 0 < expected_fraction < 1 else 0)


def test_select_labels_accepts_images_pixels_and_multi_label_cells():
    logits = torch.tensor([[9.0, 0], [9, 0], [0, 0]])
    assert select_labels(logits, torch.tensor([0, 1, 0])).tolist() == [True, False, False]
    assert select_labels(logits, torch.tensor([0, 1, 255]), eta=0).tolist() == [True, True, False]
    assert select_labels(logits.T[None], torch.tensor([[0, 1, 0]])).tolist() == [[True, False, False]]
    multi_label_logits = torch.tensor([[9.0, -9, 9]])
    assert select_labels(multi_label_logits, torch.tensor([[1.0, 0, 0]])).tolist() == [[True, True, False]]


def test_select_with_retries_draws_at_most_five_times():
    confidence, is_labelled = torch.full((1, 4, 4), 0.9), torch.ones(1, 4, 4, dtype=torch.bool)
    assert select_with_retries(confidence, is_labelled, 1, Selection(), FakeGenerator(*[0.95] * 4, 0.8)).all()
    assert select_with_retries(confidence, is_labelled, 1, Selection(), FakeGenerator(*[0.95] * 5, 0.8)) is None
