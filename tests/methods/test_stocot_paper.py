"""Stochastic co-teaching as published."""

import pytest
import torch
from method_builders import FakeLearners, make_confident_logits, make_mask_method, make_random_labels, run_mask_step
from torch.nn.functional import cross_entropy


def test_loss_is_mean_cross_entropy_of_pixels_kept_by_peer():
    labels = make_random_labels((2, 20, 20))
    logits = [make_confident_logits(labels, seed) for seed in (1, 2)]
    outcome = run_mask_step(make_mask_method("stocot-paper"), FakeLearners(*logits), labels)
    expected_losses = [
        cross_entropy(logits[index], labels.long(), reduction="none")[outcome.kept[1 - index]].mean()
        for index in (0, 1)
    ]
    assert outcome.loss == pytest.approx(float(sum(expected_losses) / 2))


def test_run_step_skips_batch_if_no_pixel_is_kept():
    learners = FakeLearners(*torch.zeros(2, 1, 3, 8, 8))
    assert run_mask_step(make_mask_method("stocot-paper"), learners, make_random_labels((1, 8, 8))) is None
    assert learners.logits[0].grad is None
