"""The soft labels of PENCIL and Co-Correcting."""

from math import log

import pytest
import torch
from hypothesis import given, strategies as st
from method_builders import ClassMethodHarness, make_binary_probabilities

from stocot_seg.auditing.transition import create_uniform_transition
from stocot_seg.methods.label_store import choose_alpha, step_label_logits
from stocot_seg.methods.noise_model import NoiseModel


@pytest.mark.parametrize("name", ["co-correcting", "pencil"])
def test_each_stage_has_its_own_loss(name):
    harness = ClassMethodHarness(name, [0], [0.2], [0.2], noise_rate=0, correcting={"alpha": 0.4})
    harness.predictions = harness.predictions[: harness.method.network_count]
    assert harness.run_step(0.1).loss == pytest.approx(-log(0.2))
    harness.method.state["table"] = make_binary_probabilities(0.6).log()
    divergence = 0.2 * log(0.2 / 0.6) + 0.8 * log(0.8 / 0.4)
    entropy = -0.2 * log(0.2) - 0.8 * log(0.8)
    assert harness.run_step(0.8, epochs=800).loss == pytest.approx(divergence)
    assert harness.method.get_learning_rate(0.75) == pytest.approx(4e-4)
    assert harness.run_step(0.5).loss == pytest.approx(divergence - 0.4 * log(0.6) + 0.1 * entropy)
    gradient = (0.6 - 0.2) + 0.4 * (0.6 - 1)
    assert harness.method.state["table"].flatten().tolist() == pytest.approx([log(0.6) - gradient, log(0.4) + gradient])


@given(st.floats(0.02, 0.98), st.floats(0.1, 0.9), st.sampled_from([1, 2]))
def test_step_label_logits_converges_to_weighted_mean_of_prediction_and_label(probability, alpha, step_size):
    given_label, predicted = make_binary_probabilities(1.0), make_binary_probabilities(probability)
    logits = 10 * given_label
    for _ in range(600):
        logits = step_label_logits(logits, predicted, given_label, alpha, step_size)
    assert logits.softmax(dim=1)[0, 0, 0] == pytest.approx((probability + alpha) / (1 + alpha), abs=0.005)


@pytest.mark.parametrize(
    ("noise_rate", "class_count", "expected_alpha"), [(0.05, 2, 1.05), (0.45, 2, 0.15), (0.45, 10, 0.7 * 0.5 / 0.6)]
)
def test_choose_alpha_is_lower_for_less_informative_labels(noise_rate, class_count, expected_alpha):
    transition = torch.from_numpy(create_uniform_transition(noise_rate, class_count, 1))
    noise = NoiseModel(data=None, transition=transition, known_rate=noise_rate, probe=None)
    assert choose_alpha(noise_rate, noise.label_margin) == pytest.approx(expected_alpha)
