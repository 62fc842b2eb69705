"""Properties that the registered methods share."""

import pytest
import torch
from method_builders import (
    CLASS_METHODS,
    IGNORE_LABEL,
    MASK_METHODS,
    ClassMethodHarness,
    FakeLearners,
    make_confident_logits,
    make_mask_method,
    make_random_labels,
    run_mask_step,
)

from stocot_seg.methods.base import Method


@pytest.mark.parametrize(
    ("task", "name"), [*(("masks", name) for name in MASK_METHODS), *(("classes", name) for name in CLASS_METHODS)]
)
def test_registered_method_inherits_directly_from_method(task, name):
    method = make_mask_method(name) if task == "masks" else ClassMethodHarness(name, [0, 1], trusted=[0]).method
    assert type(method).__bases__ == (Method,)


@pytest.mark.parametrize("shape", [(2, 20, 37), (2, 18, 17, 5)], ids=["2D", "3D"])
@pytest.mark.parametrize("name", ["stocot-paper", "stocot"])
def test_run_step_trains_each_network_only_on_pixels_kept_by_its_peer(name, shape):
    labels = make_random_labels(shape)
    learners = FakeLearners(make_confident_logits(labels, 1), make_confident_logits(labels, 2))
    first_kept, second_kept = run_mask_step(make_mask_method(name, [[1.0] * 3] * 2), learners, labels).kept
    assert 0.2 < first_kept.float().mean() < 0.8
    assert (first_kept != second_kept).float().mean() > 0.2
    assert torch.equal(learners.get_gradient_mask(0), second_kept)  # so a rejected pixel's gradient is exactly zero
    assert torch.equal(learners.get_gradient_mask(1), first_kept)


@pytest.mark.parametrize("name", MASK_METHODS)
def test_run_step_gives_ignored_pixels_zero_gradient(name):
    labels, method = make_random_labels((2, 8, 8)), make_mask_method(name)
    labels[0] = labels[1, :3] = IGNORE_LABEL
    learners = FakeLearners(*(make_confident_logits(labels, seed) for seed in range(method.network_count)))
    run_mask_step(method, learners, labels, progress=0)
    assert torch.equal(learners.get_gradient_mask(0), labels != IGNORE_LABEL)
