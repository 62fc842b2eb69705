"""Grids, orientations and lossless reindexing."""

import itertools

import nibabel as nib
import numpy as np
import pytest
from builders import (
    OBLIQUE_AFFINE,
    make_block_mask,
)
from hypothesis import given, strategies as st

from stocot_seg.core.geometry import Grid, get_upright_orientation, reindex_to_grid

ORDERS = st.sampled_from(list(itertools.permutations(range(3))))
FLIPS = st.tuples(*[st.sampled_from([1, -1])] * 3)
MASK = make_block_mask()
GRID = Grid(MASK.shape, OBLIQUE_AFFINE)


def reorient_with_nibabel(array, affine, order, flips):
    """Return the array and grid of the same scan, stored with permuted and flipped axes."""
    image = nib.Nifti1Image(array, affine).as_reoriented(np.column_stack([order, flips]))
    return np.asarray(image.dataobj), Grid(image.shape, image.affine)


@given(ORDERS, FLIPS)
def test_reindex_to_grid_undoes_flips_and_axis_swaps(order, flips):
    array, grid = reorient_with_nibabel(MASK, OBLIQUE_AFFINE, order, flips)
    assert np.array_equal(reindex_to_grid(array, grid, GRID), MASK)


@given(ORDERS, FLIPS)
def test_upright_orientation_is_independent_of_stored_axes(order, flips):
    array, grid = reorient_with_nibabel(MASK, OBLIQUE_AFFINE, order, flips)
    orientation = get_upright_orientation(grid)
    assert np.array_equal(orientation.apply(array), get_upright_orientation(GRID).apply(MASK))
    assert np.array_equal(orientation.undo(orientation.apply(array)), array)
    point = np.argwhere(orientation.apply(array) == 2)[0]
    assert array[tuple(orientation.to_stored_indices(point, grid.shape))] == 2


@pytest.mark.parametrize(
    ("spacing", "expected_letters"), [((1, 1, 1), "ALPR"), ((1, 5, 1), "SLIR"), ((5, 1, 1), "SPIA")]
)
def test_upright_orientation_follows_radiological_convention(spacing, expected_letters):
    grid = Grid((9, 9, 9), nib.affines.from_matvec(np.diag(spacing), (3, 4, 5)))
    assert get_upright_orientation(grid).get_edge_letters(grid) == expected_letters
