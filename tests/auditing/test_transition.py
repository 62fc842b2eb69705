"""Estimating the transition matrix of class label noise."""

import numpy as np
import pytest
from method_builders import simulate_noisy_labels

from stocot_seg.auditing.transition import estimate_noise_rate, estimate_transition

TRANSITIONS = {
    "clean": np.eye(4),
    "uniform": 0.6 * np.eye(4) + 0.1,
    "pair-flip": 0.55 * np.eye(4) + 0.45 * np.roll(np.eye(4), 1, axis=1),
    "one-class": np.eye(4) + 0.3 * np.outer([1, 0, 0, 0], [-1, 1, 0, 0]),
}


@pytest.mark.parametrize("transition", TRANSITIONS.values(), ids=TRANSITIONS)
def test_estimate_transition_recovers_noise_pattern_and_rate(transition):
    true_classes, labels, probabilities = simulate_noisy_labels(transition, separation=5)
    estimate = estimate_transition(probabilities[..., None], labels[:, None])
    assert estimate[0] == pytest.approx(transition, abs=0.05)
    assert estimate_noise_rate(estimate, labels[:, None]) == pytest.approx(np.mean(true_classes != labels), abs=0.02)
