"""Voxel grids in world coordinates, and the transfer of arrays between grids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stocot_seg.core.arrays import BinaryMask, FloatArray

type Box = tuple[slice, ...]
"""A rectangular region of an array: a slice per axis."""

LPS_TO_RAS: FloatArray = np.diag([-1.0, -1.0, 1.0, 1.0])
"""The affine from the world coordinates of DICOM and ITK to those of NIfTI. It is its own inverse."""
TOLERANCE_VOXELS = 0.05
"""Headers are rounded, so two voxel centres within this distance are the same voxel."""
THICK_SLICE_RATIO = 3
"""From this ratio of slice spacing to pixel size, a scan is a stack of slices rather than a volume."""
SPACING_TOLERANCE = 0.03
"""Resampling blurs, so a spacing within this fraction of the target is left as it is."""
MIN_SLICES_3D = 16
"""The minimum slice count at which a scan is treated as a volume."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A lattice of voxels in world space. A 2D image is a grid whose last axis has length 1.

    Attributes:
        shape: The voxel count along (i, j, k).
        affine: The 4x4 matrix from voxel indices (i, j, k) to RAS millimetres.
        is_physical: False if the file has no geometry, so that a "millimetre" is a pixel.
    """

    shape: tuple[int, ...]
    affine: FloatArray
    is_physical: bool = True

    @classmethod
    def from_pixels(cls, shape: tuple[int, ...]) -> Grid:
        """Create the grid of a file without geometry: i runs right, and j runs down."""
        return cls(shape, LPS_TO_RAS, is_physical=False)

    @property
    def spacing_mm(self) -> FloatArray:
        """The distance between voxel centres along (i, j, k)."""
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @property
    def voxel_ml(self) -> float:
        """The volume of one voxel."""
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    def to_world(self, indices: np.ndarray) -> FloatArray:
        """Map (..., 3) voxel indices to RAS millimetres."""
        return np.asarray(indices @ self.affine[:3, :3].T + self.affine[:3, 3])

    def to_indices(self, points_mm: np.ndarray) -> FloatArray:
        """Map (..., 3) RAS millimetres to fractional voxel indices."""
        return np.asarray((points_mm - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T)

    def __str__(self) -> str:
        size = "x".join(map(str, self.shape))
        spacing = "x".join(f"{step:.4g}" for step in self.spacing_mm)
        origin = ", ".join(f"{coordinate:.2f}" for coordinate in self.affine[:3, 3])
        return f"{size} voxels of {spacing} mm from ({origin})" if self.is_physical else f"{size} pixels"


@dataclass(frozen=True)
class Orientation:
    """A permutation of the last three axes of an array, with flips.

    Attributes:
        order: New axis n is stored axis `order[n]`.
        flipped: Whether each new axis is reversed.

    Example:
        >>> Orientation((2, 1, 0), (False, False, True)).apply(np.zeros((4, 5, 6))).shape
        (6, 5, 4)
    """

    order: tuple[int, ...]
    flipped: tuple[bool, ...]

    def apply(self, array: np.ndarray) -> np.ndarray:
        """Return a reoriented view of a stored (..., i, j, k) array."""
        return self._flip_axes(np.moveaxis(array, [axis - 3 for axis in self.order], (-3, -2, -1)))

    def undo(self, array: np.ndarray) -> np.ndarray:
        """Return a view of a reoriented array with its stored axes; the inverse of `apply`."""
        return np.moveaxis(self._flip_axes(array), (-3, -2, -1), [axis - 3 for axis in self.order])

    def to_stored_indices(self, indices: np.ndarray, stored_shape: tuple[int, ...]) -> np.ndarray:
        """Map (..., 3) indices into a reoriented array to indices into the stored one, of `stored_shape`."""
        last_indices = np.array(stored_shape)[list(self.order)] - 1
        return np.where(self.flipped, last_indices - indices, indices)[..., np.argsort(self.order)]

    def get_edge_letters(self, grid: Grid) -> str:
        """Return the anatomical directions at the top, right, bottom and left of a reoriented slice, such as "ALPR".

        The result is empty if `grid` has no geometry, or if its origin is zero: that is a placeholder, and so the
        directions may be too.
        """
        if not grid.is_physical or not grid.affine[:3, 3].any():
            return ""
        down, right = (grid.affine[:3, self.order[axis]] * (-1 if self.flipped[axis] else 1) for axis in (1, 2))
        return "".join("RASLPI"[np.concatenate([vector, -vector]).argmax()] for vector in (-down, right, down, -right))

    def _flip_axes(self, array: np.ndarray) -> np.ndarray:
        return np.flip(array, tuple(axis - 3 for axis, is_flipped in enumerate(self.flipped) if is_flipped))


def get_upright_orientation(grid: Grid, *, by_slices: bool = True) -> Orientation:
    """Return the orientation with the axes (slice, down, right) of radiological display, however a file stores them.

    Args:
        grid: The stored grid.
        by_slices: Whether to use the acquisition plane, where an axis of length 1 or thick slices identify it.
            Otherwise slices are axial.
    """
    spacing = grid.spacing_mm
    directions = (grid.affine[:3, :3] / spacing).T
    slice_axis = int(np.abs(directions[:, 2]).argmax())
    if by_slices and 1 in grid.shape:
        slice_axis = 2 - grid.shape[::-1].index(1)
    elif by_slices and spacing.max() >= THICK_SLICE_RATIO * np.median(spacing):
        slice_axis = int(spacing.argmax())
    world_axis = int(np.abs(directions[slice_axis]).argmax())
    down, right = np.array([[0, -1, 0], [-1, 0, 0]] if world_axis == 2 else [[0, 0, -1], [-1, -1, 0]])
    row_axis, column_axis = sorted({0, 1, 2} - {slice_axis}, key=lambda axis: -abs(directions[axis] @ down))
    signs = (directions[slice_axis, world_axis], directions[row_axis] @ down, directions[column_axis] @ right)
    return Orientation((slice_axis, row_axis, column_axis), tuple(bool(sign < 0) for sign in signs))


def get_fine_axes(shape: Sequence[int], spacing: Sequence[float]) -> list[int]:
    """Return the axes along which boundaries can move: not those of length 1, nor the one across thick slices.

    Example:
        >>> get_fine_axes((12, 256, 256), (8.0, 1.25, 1.25))
        [1, 2]
    """
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    return [axis for axis in axes if spacing[axis] < THICK_SLICE_RATIO * min(spacing[other] for other in axes)]


def compute_zoom(spacing: ArrayLike, target_spacing: ArrayLike) -> FloatArray:
    """Return the factor by which resampling changes each axis's size: 1 within `SPACING_TOLERANCE`.

    Example:
        >>> compute_zoom([2.0, 1.01], [1, 1]).tolist()
        [2.0, 1.0]
    """
    zoom = np.asarray(spacing, np.float64) / np.asarray(target_spacing, np.float64)
    return np.where(np.abs(zoom - 1) < SPACING_TOLERANCE, 1, zoom)


def make_box(start: Iterable[int], stop: Iterable[int]) -> Box:
    """Return the box from `start` (inclusive) to `stop` (exclusive), which each hold an index per axis."""
    return tuple(map(slice, start, stop, strict=False))


def get_bounding_box(mask: BinaryMask, margin: int = 0) -> Box:
    """Return the smallest box around a non-empty mask, grown by `margin` voxels and clipped to the array.

    Example:
        >>> get_bounding_box(np.array([0, 0, 0, 1, 1], bool), margin=1)
        (slice(2, 5, None),)
    """
    box = [slice(None)] * mask.ndim
    for axis in np.argsort(np.abs(mask.strides))[::-1]:  # the largest stride first: it crops most, at the least cost
        indices = np.flatnonzero(mask[tuple(box)].any(axis=tuple(set(range(mask.ndim)) - {axis})))
        box[axis] = slice(max(int(indices[0]) - margin, 0), min(int(indices[-1]) + 1 + margin, mask.shape[axis]))
    return tuple(box)


def reindex_to_grid(array: np.ndarray, source: Grid, target: Grid) -> np.ndarray | None:
    """Transfer an array to another grid without loss: by flips, axis swaps, zero padding and cropping.

    Args:
        array: Values of shape (..., i, j, k).
        source: The grid of `array`.
        target: The grid of the result. If either grid has no geometry, the shapes must be equal.

    Returns:
        The array on `target`, possibly as a view. None if the grids are not on one lattice, if they do not overlap,
        or if cropping would remove a non-zero voxel.
    """
    if not (source.is_physical and target.is_physical):
        return array if source.shape == target.shape else None
    transform = np.linalg.inv(target.affine) @ source.affine
    steps, origin = np.round(transform[:3, :3]), np.round(transform[:3, 3])
    if source.shape.count(1) == 1:  # the thickness of a single slice moves no voxel, and writers store arbitrary ones
        steps[:, source.shape.index(1)] = 0
        steps[np.abs(steps).sum(axis=1).argmin(), source.shape.index(1)] = 1
    errors = np.abs(transform[:3, :3] - steps) @ (np.array(source.shape) - 1) + np.abs(transform[:3, 3] - origin)
    if errors.max() > TOLERANCE_VOXELS or not np.array_equal(steps @ steps.T, np.eye(3)):
        return None
    order, flipped = np.abs(steps).argmax(axis=1), steps.sum(axis=1) < 0
    reoriented = Orientation(tuple(order.tolist()), tuple(flipped.tolist())).apply(array)
    shape = np.array(reoriented.shape[-3:])
    offset = (origin - flipped * (shape - 1)).astype(int)
    if not offset.any() and reoriented.shape[-3:] == target.shape:
        return reoriented
    start, stop = np.maximum(offset, 0), np.minimum(offset + shape, target.shape)
    leading_axes = (slice(None),) * (array.ndim - 3)
    overlap = reoriented[leading_axes + make_box(start - offset, stop - offset)]
    if (start >= stop).any() or np.count_nonzero(overlap) < np.count_nonzero(reoriented):
        return None
    result = np.zeros((*array.shape[:-3], *target.shape), array.dtype)
    result[leading_axes + make_box(start, stop)] = overlap
    return result


def resample_labels(frames: np.ndarray, source: Grid, target: Grid) -> np.ndarray:
    """Resample (frame, i, j, k) labels from `source` to `target`, by nearest neighbour in world space."""
    from scipy.ndimage import affine_transform

    matrix = np.linalg.inv(source.affine) @ target.affine
    options = {"output_shape": target.shape, "order": 0, "mode": "grid-constant"}
    return np.stack([affine_transform(frame, matrix, **options) for frame in frames])
