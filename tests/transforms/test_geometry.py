"""Resampling patches."""

import torch
from hypothesis import given, strategies as st

from stocot_seg.transforms.geometry import resample_patches


@given(st.lists(st.integers(1, 12), min_size=2, max_size=3), st.integers(0, 1000))
def test_resample_patches_equals_grid_sample_inside_and_outside_image(shape, seed):
    generator = torch.Generator().manual_seed(seed)
    images, masks = torch.rand(2, 2, 3, *shape, generator=generator)
    points = 4 * torch.rand(2, len(shape), 200, generator=generator) - 2
    grid = points.mT.reshape(2, *[1] * (len(shape) - 1), 200, -1).clone()
    for actual, source, mode in zip(
        resample_patches(images, masks, points), (images, masks), ("bilinear", "nearest"), strict=True
    ):
        expected = torch.nn.functional.grid_sample(source, grid, mode, align_corners=False)
        assert torch.allclose(actual, expected.flatten(2), atol=1e-4)
