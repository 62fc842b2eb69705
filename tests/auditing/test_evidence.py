"""Validation and resampling of evidence."""

import numpy as np
import pytest

from stocot_seg import Evidence

LABELS = np.array([[0, 1], [1, 0]])
ONE_HOT = np.stack([1 - LABELS, LABELS])


def make_indexed_evidence(shape, spacing):
    """Evidence cropped from a larger mask, with a different value in every voxel of every array."""
    values = np.arange(np.prod(shape), dtype=np.uint8).reshape(shape)
    return Evidence(values, values + 1, values + 2, spacing, 255, tuple(slice(5, 5 + size) for size in shape))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        pytest.param(ONE_HOT * 7.5 - 3, "range from -3 to 4.5", id="logits"),
        pytest.param(ONE_HOT * 3 - 1, "range from -1 to 2, with sums from 1 to 1", id="logits that sum to 1"),
        pytest.param(ONE_HOT * 0.5 + 0.4, "sums from 1.3 to 1.3", id="sigmoid outputs"),
        pytest.param(ONE_HOT * 0.9, "sums from 0.9 to 0.9", id="missing class"),
        pytest.param(ONE_HOT * 1.04, "range from 0 to 1.04", id="above 1"),
        pytest.param(np.where(ONE_HOT, 1, np.nan), "range from nan", id="NaN"),
    ],
)
def test_evidence_of_rejects_values_that_are_not_probabilities(values, message):
    with pytest.raises(ValueError, match=f"{message}.*softmax"):
        Evidence.of(LABELS, values)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float16, np.float64])
def test_evidence_of_accepts_one_hot_probabilities(dtype):
    assert (Evidence.of(LABELS, ONE_HOT.astype(dtype)).confidence == 255).all()


def test_evidence_of_clips_probabilities_within_tolerance():
    probabilities = ONE_HOT * 1.016 - 0.008
    assert (Evidence.of(LABELS, probabilities).confidence == 255).all()
    assert (Evidence.of(1 - LABELS, probabilities).confidence == 0).all()


@pytest.mark.parametrize("labels", [LABELS[0], LABELS + 1, LABELS - 1])
def test_evidence_of_rejects_labels_that_do_not_index_probabilities(labels):
    with pytest.raises(ValueError, match="do not index probabilities"):
        Evidence.of(labels, ONE_HOT)


def test_resample_returns_same_object_for_unit_zoom():
    evidence = make_indexed_evidence((2, 3), (1.0, 1.0))
    assert evidence.resample([1, 1.0]) is evidence


@pytest.mark.parametrize(
    ("size", "factor", "expected_indices"),
    [(3, 2, [0, 0, 1, 1, 2, 2]), (9, 1 / 3, [1, 4, 7]), (5, 0.55, [0, 2, 4]), (5, 0.01, [2]), (1, 2, [0, 0])],
)
def test_resample_aligns_voxel_centres(size, factor, expected_indices):
    assert make_indexed_evidence((1, size), (1.0, 1.0)).resample([1, factor]).given.tolist() == [expected_indices]


def test_resample_applies_factor_per_axis_to_arrays_spacing_and_box():
    evidence = make_indexed_evidence((2, 6, 4), (3.0, 0.5, 1.0))
    resampled = evidence.resample([2, 1 / 3, 1])
    for name in ("given", "predicted", "confidence"):
        assert getattr(resampled, name).dtype == np.uint8
        assert np.array_equal(getattr(resampled, name), getattr(evidence, name).repeat(2, axis=0)[:, 1::3])
    assert resampled.spacing == pytest.approx((1.5, 1.5, 1))
    assert resampled.box == np.s_[0:4, 0:2, 0:4]
    assert resampled.classes == evidence.classes
