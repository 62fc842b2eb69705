"""Morphology by slicing, against SciPy's general filters."""

import numpy as np
import pytest
import torch
from builders import make_block_mask
from scipy import ndimage

from stocot_seg.core.morphology import dilate_mask, find_interior, find_surface

LABELS = make_block_mask(shape=(14, 10, 9))


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 2)])
def test_dilate_mask_matches_scipy(axes):
    expected = ndimage.binary_dilation(LABELS > 0, iterations=2, axes=axes)
    assert np.array_equal(dilate_mask(LABELS > 0, axes, 2), expected)


def test_find_surface_matches_scipy_and_keeps_memory_order():
    mask = np.asfortranarray(LABELS > 0)
    surface = find_surface(mask)
    assert np.array_equal(surface, mask & ~ndimage.binary_erosion(mask))
    assert surface.flags.f_contiguous


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_find_interior_erodes_each_label_twice(convert):
    labels = np.where(LABELS == 0, 3, LABELS % 2)
    expected = np.any([ndimage.binary_erosion(labels == value, iterations=2, border_value=1) for value in (1, 3)], 0)
    interior = find_interior(convert(labels), range(3))
    assert isinstance(interior, type(convert(labels)))
    assert np.array_equal(np.asarray(interior), expected)
