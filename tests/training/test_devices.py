"""Selecting the device and the precision."""

import copy

import pytest
import torch

from stocot_seg import InputError
from stocot_seg.training.devices import Compute


@pytest.mark.parametrize(("shape", "stride"), [((2, 8, 8), 1), ((4, 1), 2)])
def test_guard_convolutions_gives_correct_bfloat16_gradients_on_thin_maps(shape, stride):
    reference = getattr(torch.nn, f"Conv{len(shape)}d")(32, 32, 3, stride, 1)
    compute, inputs = Compute.select("cpu", "bfloat16"), torch.randn(2, 32, *shape)
    guarded = compute.move_network(copy.deepcopy(reference))
    compute.guard_convolutions(guarded)
    for outputs in (reference(inputs), compute.run_network(guarded, inputs)):
        outputs.square().sum().backward()
    assert torch.allclose(guarded.weight.grad, reference.weight.grad, atol=1e-3)
    assert not torch.is_autocast_enabled("cpu")


def test_select_rejects_unavailable_device():
    with pytest.raises(InputError, match=r"no device 'cuda:99'.*cpu"):
        Compute.select("cuda:99")
