"""Findings and corrections, on planted errors."""

from dataclasses import replace

import numpy as np
import pytest
from audit_builders import CLEAN_MASKS, FAULTS, MIXED_MASKS, audit_mixed_masks, replace_voxels, run_audit
from scipy import ndimage

from stocot_seg import Evidence
from stocot_seg.auditing.correction import repair_mask
from stocot_seg.auditing.flagging import Verdict
from stocot_seg.metrics.overlap import compute_dice


def get_faulty_case(kind):
    """The clean mask, the mask with an error of that kind, and the audit of the latter."""
    index = list(FAULTS).index(kind)
    return CLEAN_MASKS[index], MIXED_MASKS[index], audit_mixed_masks()[index]


def make_square(half_width, size=96):
    return (np.abs(np.indices((size, size)) - (size - 1) / 2).max(axis=0) < half_width).astype(np.uint8)


def repair_binary_mask(given, predicted, voxel_scale, typical_bias=0.0, typical_error=0.0):
    """Repair a flagged mask with a model that is certain of `predicted`."""
    log_odds, bias, error = np.array([[-30, 5], [0, typical_bias], [0, typical_error]], float)
    verdict = Verdict(log_odds, bias, error, learnt=np.ones(2, bool), single_component=np.zeros(2, bool))
    return repair_mask(Evidence.of(given, np.stack([1 - predicted, predicted])), verdict, voxel_scale).applied_to(given)


@pytest.mark.parametrize("kind", FAULTS)
def test_repair_mask_identifies_and_corrects_each_kind_of_error(kind):
    clean, mask, audit = get_faulty_case(kind)
    assert audit.verdict.flagged
    assert max(audit.repair.findings, key=lambda finding: finding.voxel_count).kind == kind
    assert np.count_nonzero(audit.repair.applied_to(mask) != clean) < 0.25 * np.count_nonzero(mask != clean)


@pytest.mark.parametrize("kind", ["extra", "skipped slices"])
def test_repair_mask_corrects_local_error_only_locally(kind):
    clean, mask, audit = get_faulty_case(kind)
    changed = audit.repair.applied_to(mask) != mask
    assert not (changed & ~ndimage.binary_dilation(mask != clean)).any()


def test_repair_keeps_ignored_voxels():
    masks = [replace_voxels(FAULTS["missed"](CLEAN_MASKS[0]), np.s_[:, :12], 255), *CLEAN_MASKS[1:]]
    corrected = run_audit(masks)[0].repair.applied_to(masks[0])
    assert (corrected[:, :12] == 255).all()
    assert compute_dice(corrected[:, 12:] == 2, CLEAN_MASKS[0][:, 12:] == 2) > 0.9


@pytest.mark.parametrize("kind", FAULTS)
def test_repair_mask_corrects_each_kind_of_error_on_finer_grid(kind):
    clean, _, audit = get_faulty_case(kind)
    evidence = audit.evidence.resample([2, 2, 2])
    expected = replace(audit.evidence, given=clean[audit.evidence.box]).resample([2, 2, 2]).given
    repair = repair_mask(evidence, audit.verdict, voxel_scale=2)
    assert max(repair.findings, key=lambda finding: finding.voxel_count).kind == kind
    assert np.count_nonzero(repair.crop != expected) < 0.25 * np.count_nonzero(evidence.given != expected)


@pytest.mark.parametrize(("typical_bias", "voxel_scale", "expected_layers"), [(1, 1, 1), (1, 2, 2), (2, 0.5, 1)])
def test_repair_mask_scales_typical_bias(typical_bias, voxel_scale, expected_layers):
    corrected = repair_binary_mask(make_square(26), make_square(20), voxel_scale, typical_bias, typical_error=1)
    assert np.array_equal(corrected, make_square(20 + expected_layers))


@pytest.mark.parametrize(
    ("typical_error", "depth", "voxel_scale", "is_corrected"),
    [
        pytest.param(1.3, 4, 1, True, id="beyond typical error"),
        pytest.param(1.3, 4, 2, False, id="within scaled typical error"),
        pytest.param(9, 6, 1, True, id="beyond maximum tolerance"),
        pytest.param(9, 6, 2, False, id="within scaled maximum tolerance"),
        pytest.param(9, 10, 2, True, id="beyond scaled maximum tolerance"),
    ],
)
def test_repair_mask_scales_tolerance(typical_error, depth, voxel_scale, is_corrected):
    predicted = make_square(30)
    given = replace_voxels(predicted, np.s_[18 - depth : 18, 44:50], 1)  # A protrusion on the upper edge,
    given[78 - depth : 78, 18:24] = 0  # and a notch of equal area, so that there is no bias.
    corrected = repair_binary_mask(given, predicted, voxel_scale, typical_error=typical_error)
    assert np.array_equal(corrected[:18], (predicted if is_corrected else given)[:18])


@pytest.mark.parametrize(("width", "voxel_scale", "is_removed"), [(3, 1, True), (3, 2, False), (4, 2, True)])
def test_repair_mask_scales_minimum_region_size_by_area(width, voxel_scale, is_removed):
    predicted = make_square(20)
    given = replace_voxels(predicted, np.s_[5 : 5 + width, 5 : 5 + width], 1)
    assert np.array_equal(repair_binary_mask(given, predicted, voxel_scale), predicted if is_removed else given)
