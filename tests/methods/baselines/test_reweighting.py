"""Learning to reweight examples."""

import pytest
import torch
from method_builders import ClassMethodHarness

from stocot_seg import InputError
from stocot_seg.methods.baselines.reweighting import differentiate_along


def test_differentiate_along_returns_dot_products_of_gradients():
    weight = torch.tensor([1.0, 1.0], requires_grad=True)
    coefficients = torch.tensor([[1.0, 0], [0, 2], [-1, -1]])  # gradients (2, 0), (0, 4), (-2, -2)
    losses, products = differentiate_along(lambda: coefficients @ weight**2, 3 * weight[0] + weight[1], [weight])
    assert (losses.tolist(), products.tolist()) == ([1, 2, -2], [6, 4, -8])


def test_reweighting_requires_trusted_cases():
    with pytest.raises(InputError, match="'trusted' column"):
        ClassMethodHarness("reweighting", [0, 1], [0.5, 0.5])
