"""Estimating the noise in class labels during training."""

import numpy as np
import pytest
import torch
from method_builders import ClassMethodHarness


def test_estimator_holds_out_disjoint_folds_while_active():
    harness = ClassMethodHarness("stocot", [0] * 10, [0.6] * 10, [0.6] * 10)
    harness.run_step(0.01)
    first_cases, second_cases = harness.get_trained_cases(0), harness.get_trained_cases(1)
    assert (len(first_cases), len(second_cases), len({*first_cases, *second_cases})) == (8, 8, 10)
    harness.run_step(0.9)
    assert len(harness.get_trained_cases(0)) == 10


def test_estimated_noise_is_zero_if_all_cases_are_trusted():
    harness = ClassMethodHarness("stocot", [0, 1, 0], [0.1] * 3, [0.1] * 3, trusted=[0, 1, 2])
    assert harness.run_step(0.2, epochs=2).kept[0].all()
    assert harness.method.noise_estimator.model.rate == 0


@pytest.mark.parametrize("name", ["stocot", "co-correcting"])
@pytest.mark.parametrize(
    ("noise_rate", "has_accurate_networks", "expects_probe"),
    [(0.35, False, True), (0.35, True, False), (0.1, False, False)],
)
def test_probe_replaces_only_inaccurate_networks_under_heavy_noise(
    name, noise_rate, has_accurate_networks, expects_probe
):
    rng, true_classes = np.random.default_rng(0), np.arange(4000) % 2
    features = torch.tensor(rng.normal(size=(4000, 4)) + true_classes[:, None], dtype=torch.float32)
    predicted = (0.5 + has_accurate_networks * (0.45 - 0.9 * true_classes) + rng.normal(0, 0.01, 4000)).tolist()
    labels = (true_classes ^ (rng.random(4000) < noise_rate)).tolist()
    harness = ClassMethodHarness(name, labels, predicted, predicted, features=features)
    for progress in (0.2, 0.39, 0.75):
        harness.run_step(progress, epochs=10 * progress)
    noise = harness.method.noise_estimator.model
    assert (noise.probe_posteriors is not None) == expects_probe
    assert noise.rate == pytest.approx(noise_rate if expects_probe or has_accurate_networks else 0, abs=0.04)
    assert np.mean(harness.method.get_beliefs().argmax(dim=1).flatten().numpy() == true_classes) > 0.82
