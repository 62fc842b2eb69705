"""Co-Correcting."""

from math import log

import pytest
import torch
from method_builders import ClassMethodHarness, FakeLearners


def find_updated_cases(harness):
    """Return the indices of the cases whose logit of class 0 has fallen from its initial log(10)."""
    return (harness.method.state["table"][:, 0, 0] < 2.3).nonzero().flatten().tolist()


def test_co_correcting_trains_on_agreements_and_opens_curriculum_levels_in_order():
    harness = ClassMethodHarness("co-correcting", [0] * 4, [0.1, 0.1, 0.1, 0.6], [0.1] * 4, trusted=[1], noise_rate=0)
    harness.run_step(0.1)
    assert harness.get_trained_cases(0) == [0, 1, 2, 3]
    harness.run_step(0.3)
    assert harness.get_trained_cases(0) == harness.get_trained_cases(1) == [0, 1, 2]
    harness.method.state.update(opened=torch.tensor(0), levels=torch.tensor([[0], [0], [1], [2]]))
    for progress, expected_cases in ((0.41, [0]), (0.55, [0, 2]), (0.7, [0, 2, 3])):
        harness.run_step(progress, epochs=1000)
        assert find_updated_cases(harness) == expected_cases


def test_co_correcting_uses_cross_entropy_if_estimated_noise_is_zero():
    harness = ClassMethodHarness("co-correcting", [0], [0.2], [0.2])
    assert harness.run_step(0.8, epochs=800).loss == pytest.approx(-log(0.2))


def test_prepare_step_updates_all_labels_in_run_of_few_epochs():
    harness = ClassMethodHarness("co-correcting", [0, 0], [0.05, 0.9], [0.05, 0.9], noise_rate=0.4)
    harness.method.prepare_step(FakeLearners(*(item.log() for item in harness.predictions)), 0.4, epochs=1)
    assert harness.method.get_beliefs().argmax(dim=1).flatten().tolist() == [1, 0]


def test_co_correcting_runs_with_one_network():
    harness = ClassMethodHarness("co-correcting", [0], [0.5], noise_rate=0, correcting={"networks": 1})
    assert harness.run_step(0.1).loss == pytest.approx(log(2))


def test_co_correcting_without_curriculum_needs_no_features():
    harness = ClassMethodHarness("co-correcting", [0], [0.5], [0.5], correcting={"curriculum": False})
    del harness.method.data.extract_features
    harness.run_step(0.5)
    assert find_updated_cases(harness) == [0]
