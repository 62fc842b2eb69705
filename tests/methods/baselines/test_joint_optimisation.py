"""Joint optimisation of weights and labels."""

from math import log

import pytest
from method_builders import ClassMethodHarness, make_binary_probabilities


def test_joint_optimisation_relabels_with_recent_predictions_then_resets_network():
    harness = ClassMethodHarness("joint-optimisation", [0, 1], [0.2, 0.2])
    cross_entropy = -(log(0.2) + log(0.8)) / 2
    prior_divergence = 0.5 * log(0.5 / 0.2) + 0.5 * log(0.5 / 0.8)
    entropy = -0.2 * log(0.2) - 0.8 * log(0.8)
    assert harness.run_step(0.1, epochs=1).loss == pytest.approx(cross_entropy + prior_divergence + entropy / 2)
    harness.predictions = [make_binary_probabilities(0.4, 0.4)]
    harness.run_step(0.4, epochs=2)
    assert harness.method.get_beliefs()[:, 0, 0].tolist() == pytest.approx([0.3, 0.3])
    assert not harness.learners.was_reset
    assert harness.run_step(0.7, epochs=3).loss == pytest.approx(-0.3 * log(0.4) - 0.7 * log(0.6))
    assert harness.learners.was_reset
