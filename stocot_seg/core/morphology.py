"""Morphology and measurements of binary masks, by slicing, which is many times faster than SciPy's general filters."""

from collections.abc import Callable, Sequence
from operator import iand, ior
from typing import TYPE_CHECKING, Any

import numpy as np

from stocot_seg.core.arrays import BinaryMask, FloatArray
from stocot_seg.core.geometry import Box, get_bounding_box

if TYPE_CHECKING:
    from torch import Tensor


def dilate_mask(mask: BinaryMask, axes: Sequence[int], iterations: int = 1) -> BinaryMask:
    """Add the face neighbours along `axes` to a mask, `iterations` times, without modifying the input.

    Example:
        >>> dilate_mask(np.array([0, 0, 1, 0, 0], bool), [0]).astype(int)
        array([0, 1, 1, 1, 0])
    """
    for _ in range(iterations):
        mask = _combine_neighbours(ior, mask.copy(), mask, axes)
    return mask


def find_interior[Array: (np.ndarray, Tensor)](labels: Array, axes: Sequence[int]) -> Array:
    """Find the foreground voxels that are more than two face steps from any other label.

    Args:
        labels: Class indices, as an array or a tensor. Its edge does not count as another label.
        axes: The axes along which to step.

    Returns:
        A boolean array or tensor of the same shape.

    Example:
        >>> find_interior(np.array([0, 1, 1, 1, 1, 1, 2]), [0]).astype(int)
        array([0, 0, 0, 1, 0, 0, 0])
    """
    eroded = labels > 0
    for later, earlier in _get_neighbour_slices(axes, labels.ndim):
        is_same_label = labels[later] == labels[earlier]
        eroded[later] &= is_same_label
        eroded[earlier] &= is_same_label
    return _combine_neighbours(iand, eroded & eroded, eroded, axes)  # `&` copies both arrays and tensors


def find_surface(mask: BinaryMask) -> BinaryMask:
    """Find the voxels of a mask that have a face on the background or on the edge of the array.

    Example:
        >>> find_surface(np.array([1, 1, 1, 1, 0], bool)).astype(int)
        array([1, 0, 0, 1, 0])
    """
    eroded = _combine_neighbours(iand, mask.copy(order="K"), mask, range(mask.ndim))
    for axis in range(mask.ndim):
        eroded.swapaxes(0, axis)[[0, -1]] = False
    return mask ^ eroded


def count_border_faces(mask: BinaryMask, axes: Sequence[int]) -> int:
    """Count the voxel faces between a mask and its background, across `axes`."""
    return sum(int(np.count_nonzero(np.diff(mask, axis=axis))) for axis in axes)


def compute_centroid(mask: BinaryMask) -> FloatArray:
    """Return the mean voxel index of a non-empty mask per axis, without listing its voxels at 24 bytes each.

    Example:
        >>> compute_centroid(np.array([[0, 0, 0], [0, 1, 1]], bool))
        array([1. , 1.5])
    """
    box = get_bounding_box(mask)
    return np.array([np.average(np.r_[box[n]], weights=count_slice_voxels(mask[box], n)) for n in range(mask.ndim)])


def count_slice_voxels(mask: BinaryMask, axis: int) -> np.ndarray:
    """Count a mask's voxels at each index along `axis`."""
    return np.asarray(np.count_nonzero(mask, axis=tuple(other for other in range(mask.ndim) if other != axis)))


def _get_neighbour_slices(axes: Sequence[int], ndim: int) -> list[tuple[Box, Box]]:
    """Return, per axis, the slices `[1:]` and `[:-1]` along it, which pair each voxel with its predecessor."""
    prefixes = [(slice(None),) * (axis % ndim) for axis in axes]
    return [((*prefix, slice(1, None)), (*prefix, slice(-1))) for prefix in prefixes]


def _combine_neighbours[Array: (np.ndarray, Tensor)](
    operator: Callable[[Any, Any], Any], target: Array, source: Array, axes: Sequence[int]
) -> Array:
    """Update each voxel of `target` with its face neighbours in `source` by an in-place operator; return `target`."""
    for later, earlier in _get_neighbour_slices(axes, source.ndim):
        operator(target[later], source[earlier])
        operator(target[earlier], source[later])
    return target
