"""DivideMix."""

from math import log

import numpy as np
import pytest
import torch
from method_builders import ClassMethodHarness, FakeLearners, make_binary_probabilities

from stocot_seg.methods.baselines.divide_mix import estimate_clean_probability, guess_targets


def test_estimate_clean_probability_separates_small_from_large_losses():
    assert estimate_clean_probability(torch.tensor([0.1, 0.2, 0.15, 3, 3.2])).round().tolist() == [1, 1, 1, 0, 0]


def test_guess_targets_sharpens_refined_label_or_pair_prediction():
    targets = guess_targets(
        labels=make_binary_probabilities(1.0, 1.0),
        clean_probability=torch.tensor([[0.6], [0.4]]),
        prediction=make_binary_probabilities(0.5, 0.5),
        pair_prediction=make_binary_probabilities(0.9, 0.25),
    )
    assert targets[:, 0, 0].tolist() == pytest.approx([0.64 / 0.68, 0.1])  # 0.8 and 0.25 before sharpening


def test_run_step_accepts_batch_without_noisy_cases():
    harness = ClassMethodHarness("dividemix", [0, 0], [0.8, 0.8], [0.8, 0.8])
    logits = make_binary_probabilities(*[0.8] * 4).log()  # two views of each case
    learners = FakeLearners(logits, logits)
    harness.method.prepare_step(learners, 0.5, epochs=1)
    outcome = harness.method.run_step(learners, harness.batch, 0.5, np.random.default_rng(0))
    assert outcome.loss == pytest.approx(-log(0.8) + 0.5 * log(0.5 / 0.8) + 0.5 * log(0.5 / 0.2))
