"""The supervised loss."""

import pytest
import torch
from method_builders import make_confident_logits, make_random_labels
from monai.losses import DiceCELoss

from stocot_seg.methods.losses import compute_log_probabilities, compute_supervised_loss, encode_one_hot


def test_supervised_loss_is_zero_without_targets():
    assert compute_supervised_loss(torch.zeros(1, 3, 4, 4).log_softmax(1), torch.zeros(1, 3, 4, 4), 1) == 0


def test_supervised_loss_matches_monai_dice_cross_entropy():
    labels = make_random_labels((2, 9, 9))
    logits = make_confident_logits(labels, 1)
    reference = DiceCELoss(
        include_background=False, to_onehot_y=True, softmax=True, batch=True, smooth_nr=1, smooth_dr=1
    )
    loss = compute_supervised_loss(compute_log_probabilities(logits), encode_one_hot(labels, 3), 1)
    assert loss == pytest.approx(float(reference(logits, labels[:, None].long())))


def test_log_probabilities_merge_unannotated_class_into_background():
    labels, drawn_as = torch.zeros(1, 4, 4, dtype=torch.uint8), torch.tensor([[0, 1, 0]])

    def compute_loss(predicted_class):
        log_p = compute_log_probabilities(20 * encode_one_hot(labels + predicted_class, 3), drawn_as)
        return compute_supervised_loss(log_p, encode_one_hot(labels, 3), 1)

    assert compute_loss(0) == pytest.approx(0, abs=1e-5)
    assert compute_loss(2) == pytest.approx(0, abs=1e-5)
    assert compute_loss(1) > 10
