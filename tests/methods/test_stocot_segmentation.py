"""The default method for masks."""

import torch
from method_builders import FakeLearners, make_mask_method, make_random_labels, run_mask_step

from stocot_seg.methods.losses import encode_one_hot


def test_run_step_rejects_only_labels_flagged_by_scoring_pass():
    labels, method = make_random_labels((2, 16, 16)), make_mask_method("stocot", [[0.0, 0, 0], [1, 0, 1]])
    outcome = run_mask_step(method, FakeLearners(*torch.zeros(2, 2, 3, 16, 16)), labels)
    assert outcome.kept[0][0].all()
    assert torch.equal(outcome.kept[0][1], labels[1] == 1)


def test_unflagged_mask_loses_only_interior_pixels_predicted_as_another_structure():
    labels = torch.zeros(1, 12, 12, dtype=torch.uint8)
    labels[0, 2:10, 2:10] = 1
    method = make_mask_method("stocot", boundary_strictness=[[0.0, 0, 0]], interior_strictness=[[0.9] * 3])
    outcome = run_mask_step(method, FakeLearners(*torch.zeros(2, 1, 3, 12, 12)), labels)
    assert not outcome.kept[0][0, 4:8, 4:8].any()
    assert outcome.kept[0].count_nonzero() == 144 - 16
    background_logits = 9 * encode_one_hot(torch.zeros_like(labels), 3)
    assert run_mask_step(method, FakeLearners(background_logits, background_logits), labels).kept[0].all()


def test_run_step_replaces_label_by_proposal_unless_peer_keeps_it():
    labels = torch.zeros(1, 4, 4, dtype=torch.uint8)
    learners = FakeLearners(torch.zeros(1, 3, 4, 4), 6 * encode_one_hot(labels, 3))
    run_mask_step(make_mask_method("stocot", [[1.0] * 3]), learners, labels, proposals=torch.ones_like(labels))
    assert (learners.logits[0].grad.argmin(dim=1) == 0).all()
    assert (learners.logits[1].grad.argmin(dim=1) == 1).all()
