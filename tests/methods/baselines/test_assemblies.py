"""The baselines that are assembled from a loss and a selector. PENCIL's losses are in test_label_store.py."""

from math import log

import numpy as np
import pytest
from method_builders import ClassMethodHarness, make_binary_probabilities

PREDICTIONS = [[0.9, 0.8, 0.2, 0.1], [0.3, 0.6, 0.7, 0.4]]


def test_co_teaching_trains_each_network_on_smallest_losses_of_its_peer():
    harness = ClassMethodHarness("co-teaching", [0] * 4, *PREDICTIONS, noise_rate=0.5)
    assert harness.run_step(0.5).loss == pytest.approx(-(log(0.8) + log(0.2) + log(0.3) + log(0.6)) / 4)
    assert (harness.get_trained_cases(0), harness.get_trained_cases(1)) == ([1, 2], [0, 1])
    harness.run_step(0.15)  # the midpoint of the ramp
    assert (harness.get_trained_cases(0), harness.get_trained_cases(1)) == ([1, 2, 3], [0, 1, 2])


def test_co_teaching_plus_selects_among_disagreements():
    harness = ClassMethodHarness("co-teaching+", [0] * 4, *PREDICTIONS, noise_rate=0.5)
    assert harness.run_step(0.5).loss == pytest.approx(-(log(0.2) + log(0.3)) / 2)
    assert (harness.get_trained_cases(0), harness.get_trained_cases(1)) == ([2], [0])


def test_co_teaching_plus_keeps_whole_batch_without_disagreements():
    harness = ClassMethodHarness("co-teaching+", [0] * 2, [0.9, 0.1], [0.8, 0.2], noise_rate=0.5)
    harness.run_step(0.5)
    assert harness.get_trained_cases(0) == [0, 1]


def test_decoupling_divides_loss_by_at_least_a_tenth_of_batch_size():
    harness = ClassMethodHarness("decoupling", [0] * 20, [0.9] * 20, [0.2] + [0.9] * 19)
    assert harness.run_step(0.5).loss == pytest.approx(-(log(0.9) + log(0.2)) / 2 / 2)
    assert harness.get_trained_cases(0) == harness.get_trained_cases(1) == [0]


def test_mentornet_threshold_is_moving_average_of_70th_percentile():
    harness = ClassMethodHarness("mentornet", [0] * 11, np.exp(-np.arange(1, 12) / 10, dtype=np.float32).tolist())
    assert harness.run_step(0.5).loss == pytest.approx(0.45)  # the mean of the losses from 0.1 to 0.8
    harness.predictions = [make_binary_probabilities(*np.exp(-np.arange(1, 12) / 4.1, dtype=np.float32).tolist())]
    harness.run_step(0.5)
    assert harness.method.state["threshold"] == pytest.approx((0.8 + 8 / 4.1) / 2)
    assert harness.get_trained_cases(0) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "expected_loss"),
    [
        ("bootstrapping", -(0.95 + 0.05 * 0.2) * log(0.2) - 0.05 * 0.8 * log(0.8)),
        ("bootstrapping-hard", -0.8 * log(0.2) - 0.2 * log(0.8)),
    ],
)
def test_bootstrapping_mixes_prediction_into_target(name, expected_loss):
    assert ClassMethodHarness(name, [0], [0.2]).run_step(0.5).loss == pytest.approx(expected_loss)
