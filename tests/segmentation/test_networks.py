"""The U-Nets."""

import pytest
import torch

from stocot_seg.core.settings import Plan
from stocot_seg.segmentation.networks import create_unet


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("network", ["subpixel", "dynunet", "basic"])
def test_create_unet_preserves_sizes_that_are_multiples_of_stride(network, dimensions):
    plan = Plan(dimensions=dimensions, network=network, widths=(4,) * (5 if network == "basic" else 3))
    sizes = [plan.stride * factor for factor in (2, 3, 1)[:dimensions]]
    assert create_unet(plan, 2, 5)(torch.zeros(2, 2, *sizes)).shape == (2, 5, *sizes)
