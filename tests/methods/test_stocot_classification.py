"""The default method for class labels."""

import numpy as np
import pytest
import torch
from method_builders import ClassMethodHarness, make_binary_probabilities

from stocot_seg.methods.losses import encode_one_hot


def test_run_step_keeps_hard_cases_if_labels_are_clean():
    harness = ClassMethodHarness("stocot", [0, 0], [0.03, 0.5], [0.03, 0.5], noise_rate=0)
    assert harness.run_step(0.5).kept[0].all()


def test_run_step_replaces_rejected_label_by_posterior_of_peer():
    predictions = [[0.1, 0.999, 0.1], [0.999, 0.1, 0.1]]
    harness = ClassMethodHarness("stocot", [0, 0, 0], *predictions, trusted=[2], noise_rate=0.25)
    outcome = harness.run_step(0.5)
    assert [flags.flatten().tolist() for flags in outcome.kept] == [[False, True, True], [True, False, True]]
    posterior = 0.1 * 0.75 / (0.1 * 0.75 + 0.9 * 0.25)
    target = posterior * posterior + (1 - posterior) * 0.1
    assert (3 * harness.learners.logits[0].grad[:, 0, 0]).tolist() == pytest.approx([-0.9, 0.999 - target, -0.9])


def test_priors_of_true_classes_replace_priors_that_fit_pair_flip_noise():
    true_classes = np.arange(3000) % 4
    labels = (true_classes + (np.random.default_rng(0).random(3000) < 0.45)) % 4
    one_hot = encode_one_hot(torch.from_numpy(true_classes)[:, None], 4)
    harness = ClassMethodHarness("stocot", labels.tolist(), class_count=4)
    for progress, predicted in ((0.2, 0.55 * one_hot + 0.45 * one_hot.roll(1, dims=1)), (0.4, one_hot)):
        harness.predictions = [predicted + 1e-4] * 2
        harness.run_step(progress, epochs=10 * progress)
    assert harness.method.get_beliefs().amax(dim=1).min() > 0.99


def test_prepare_step_discards_priors_that_predict_held_out_labels_worse():
    true_classes = np.arange(400) % 2
    labels = true_classes ^ (np.arange(400) < 100)
    accurate_predictions = (0.9 - 0.8 * true_classes).tolist()
    harness = ClassMethodHarness("stocot", labels.tolist(), accurate_predictions, accurate_predictions)
    harness.run_step(0.2, epochs=2)
    memorised = make_binary_probabilities(*(0.99 - 0.98 * labels).tolist())
    held_out = harness.method.noise_estimator.held_out
    harness.predictions = [torch.where(flags[:, None, None], 0.5, memorised) for flags in held_out.T]
    for progress in (0.4, 0.9):
        harness.run_step(progress, epochs=10 * progress)
        assert harness.method.get_beliefs().argmax(dim=1).flatten().tolist() == true_classes.tolist()
