"""The audit of a whole data set of arrays."""

import numpy as np
import pytest
from audit_builders import (
    CLEAN_MASKS,
    CLEAN_PROBABILITIES,
    FAULTS,
    MIXED_MASKS,
    audit_mixed_masks,
    make_mixed_resolution_cases,
    run_audit,
)

from stocot_seg import Evidence, audit_cases


def repeat_voxels(array):
    """Double the resolution of the last three axes without changing any boundary."""
    return array.repeat(2, axis=-1).repeat(2, axis=-2).repeat(2, axis=-3)


def test_audit_cases_gives_same_repairs_when_evidence_spills_to_disk(monkeypatch):
    masks = [FAULTS["shifted"](mask) if index < 2 else mask for index, mask in enumerate(CLEAN_MASKS)]
    in_memory = run_audit(masks)
    monkeypatch.setattr("stocot_seg.auditing.masks.MAX_MEMORY_BYTES", 50_000)
    for actual, expected in zip(run_audit(masks), in_memory, strict=True):
        assert np.array_equal(actual.repair.crop, expected.repair.crop)
        assert np.array_equal(actual.evidence.confidence, expected.evidence.confidence)


def test_audit_cases_gives_same_verdicts_at_twice_the_resolution():
    fine_count = len(FAULTS) + 3  # every kind of fault, and three correct masks
    evidence = (
        Evidence.of(repeat_voxels(mask), repeat_voxels(probabilities), spacing=0.5)
        if index < fine_count
        else Evidence.of(mask, probabilities)
        for index, (mask, probabilities) in enumerate(zip(MIXED_MASKS, CLEAN_PROBABILITIES, strict=True))
    )
    for actual, expected in zip(audit_cases(evidence), audit_mixed_masks(), strict=True):
        assert actual.verdict.flagged == expected.verdict.flagged
        assert actual.verdict.log_odds == pytest.approx(expected.verdict.log_odds, abs=1e-6)


@pytest.mark.parametrize("shift", [(0, 0), (7, -5)], ids=["no fault", "shifted fine mask"])
def test_audit_cases_changes_only_wrong_masks_at_mixed_resolutions(shift):
    clean_masks, probabilities, spacings = zip(*make_mixed_resolution_cases(), strict=True)
    masks = [np.roll(clean_masks[0], shift, axis=(1, 2)), *clean_masks[1:]]  # odd: no whole number of coarse voxels
    cases = zip(masks, probabilities, spacings, strict=True)
    audits = list(audit_cases(Evidence.of(mask, scores, spacing=spacing) for mask, scores, spacing in cases))
    assert [audit.verdict.flagged for audit in audits] == [any(shift)] + [False] * 11
    assert {finding.kind for finding in audits[0].repair.findings} == ({"shifted"} if any(shift) else set())
    for audit, mask, expected in zip(audits, masks, clean_masks, strict=True):
        assert np.array_equal(audit.repair.applied_to(mask), expected)
