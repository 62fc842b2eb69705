"""The schedules of the strictness and the learning rate."""

import pytest
import torch

from stocot_seg.core.settings import Optimiser, Selection
from stocot_seg.methods.schedules import compute_learning_rate, compute_strictness


def test_compute_strictness_ramps_up_after_delay():
    strictness = [compute_strictness(progress, Selection()) for progress in (0, 0.1, 0.15, 0.2, 1)]
    assert strictness == pytest.approx([0, 0, 0.5, 1, 1])


def test_one_cycle_schedule_matches_torch():
    optimiser, settings = torch.optim.SGD([torch.zeros(1)], 1), Optimiser(learning_rate=0.01, schedule="one-cycle")
    reference = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=1001, cycle_momentum=False)
    for step in range(1000):
        assert compute_learning_rate(settings, step / 1000) == pytest.approx(reference.get_last_lr()[0], abs=1e-4)
        optimiser.step()
        reference.step()
