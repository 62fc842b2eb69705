"""Which masks are flagged, and which are protected from correction."""

import numpy as np
from audit_builders import (
    CLEAN_MASKS,
    CLEAN_PROBABILITIES,
    FAULTS,
    audit_mixed_masks,
    make_probabilities,
    replace_voxels,
    run_audit,
    widen_shell,
)

from stocot_seg import Evidence
from stocot_seg.auditing.masks import open_mask_audit
from stocot_seg.metrics.overlap import compute_dice


def test_clean_masks_are_unchanged_with_and_without_wrong_masks():
    for audits in (audit_mixed_masks(), run_audit(CLEAN_MASKS)):
        for mask, audit in zip(CLEAN_MASKS[len(FAULTS) :], audits[len(FAULTS) :], strict=True):
            assert not audit.verdict.flagged
            assert np.array_equal(audit.repair.applied_to(mask), mask)


def test_majority_style_is_correct_even_if_model_learnt_minority_bias():
    masks = [widen_shell(mask) if index < 10 else mask for index, mask in enumerate(CLEAN_MASKS)]
    probabilities = [make_probabilities(widen_shell(mask, 1.5), seed) for seed, mask in enumerate(CLEAN_MASKS)]
    audits = run_audit(masks, probabilities)
    assert [audit.verdict.flagged for audit in audits] == [True] * 10 + [False] * 20
    assert compute_dice(masks[0] == 2, CLEAN_MASKS[0] == 2) < 0.8
    assert compute_dice(audits[0].repair.applied_to(masks[0]) == 2, CLEAN_MASKS[0] == 2) > 0.9


def test_trusted_cases_override_majority_style_and_are_never_flagged():
    masks = [widen_shell(mask) if index < 20 else mask for index, mask in enumerate(CLEAN_MASKS)]
    masks[-1] = FAULTS["shifted"](masks[-1])
    audits = run_audit(masks, trusted=[False] * 27 + [True] * 3)
    assert [audit.verdict.flagged for audit in audits] == [True] * 20 + [False] * 10
    assert not audits[-1].verdict.strictness.any()


def test_unlearnt_structure_is_neither_rejected_nor_erased():
    masks = [np.roll(CLEAN_MASKS[0], 4, axis=1), *CLEAN_MASKS[1:]]
    predictions = [replace_voxels(mask, mask == 2, 0) for mask in CLEAN_MASKS]
    audits = run_audit(masks, [make_probabilities(mask, seed) for seed, mask in enumerate(predictions)])
    assert not any(audit.verdict.strictness[:, 2].any() for audit in audits)
    assert np.count_nonzero(audits[0].repair.applied_to(masks[0]) == 2) == np.count_nonzero(masks[0] == 2)


def test_undetected_structure_is_kept_in_training_and_reported_in_audit():
    probabilities = [make_probabilities(CLEAN_MASKS[0] * 0, 0), *CLEAN_PROBABILITIES[1:]]
    evidence = map(Evidence.of, CLEAN_MASKS, probabilities, strict=True)
    with open_mask_audit(evidence, lambda item: (item, False), caution=0) as audit:
        verdict = audit.verdicts[0]
    assert not verdict.flagged
    assert not verdict.strictness[:, 1:].any()
    assert {finding.kind for finding in run_audit(CLEAN_MASKS, probabilities)[0].repair.findings} == {"extra"}


def test_unannotated_class_is_not_flagged_as_missed():
    audits = run_audit([FAULTS["missed"](mask) for mask in CLEAN_MASKS], drawn_as=np.array([0, 1, 0]))
    assert not any(audit.verdict.flagged for audit in audits)
