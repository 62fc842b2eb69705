"""Distances between the surfaces of two binary masks."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from stocot_seg.core.arrays import BinaryMask, FloatArray
from stocot_seg.core.geometry import get_bounding_box
from stocot_seg.core.morphology import find_surface

Hd95 = Literal["larger", "pooled"]
"""The larger of the two directed 95th percentiles, as in MONAI; or that of both directions pooled, as in MedPy."""


@dataclass(frozen=True)
class Distances:
    """The surface metrics of a pair of masks.

    Attributes:
        hd: The Hausdorff distance in mm: the largest distance from either surface to the other.
        hd95: The 95th percentile of the distances, in mm; see `Hd95`.
        assd: The average symmetric surface distance in mm: the mean over the voxels of both surfaces.
        surface_dice: The fraction of the voxels of both surfaces that are within the tolerance of the other surface.
    """

    hd: float
    hd95: float
    assd: float
    surface_dice: float


def surface_distances(
    prediction: BinaryMask,
    reference: BinaryMask,
    spacing_mm: ArrayLike = 1.0,
    *,
    hd95: Hd95 = "larger",
    tolerance_mm: float = 2.0,
) -> Distances:
    """Compute the Hausdorff distance, HD95, average symmetric surface distance and surface Dice of two masks.

    A surface consists of the foreground voxels that share a face with the background or with the edge of the array.
    Distances are between voxel centres. Axes of length 1 are ignored, so the surface of a single slice is its outline.

    Args:
        prediction: A 2D or 3D boolean mask with at least one foreground voxel.
        reference: Another such mask, of the same shape.
        spacing_mm: The voxel spacing: one number, one per axis, or for a sheared grid the linear part of its affine.
        hd95: "larger" for the larger of the two directed 95th percentiles, as in MONAI; "pooled" for the 95th
            percentile of both directions together, as in MedPy.
        tolerance_mm: The largest distance that the surface Dice counts as a match.

    Returns:
        `hd`, `hd95` and `assd` in mm (lower is better), and `surface_dice` from 0 to 1 (higher is better).

    Raises:
        ValueError: If either mask is empty.

    Example:
        >>> reference = np.zeros((16, 16), bool)
        >>> reference[4:10, 4:10] = True
        >>> prediction = np.roll(reference, 3, axis=0)
        >>> distances = surface_distances(prediction, reference, spacing_mm=(0.5, 1.0))
        >>> distances.hd, distances.surface_dice
        (1.5, 1.0)
    """
    for name, mask in (("prediction", prediction), ("reference", reference)):
        if not mask.any():
            raise ValueError(f"The {name} mask is empty. Surface distances need a foreground voxel in both masks.")
    spacing = np.asarray(spacing_mm, np.float64)
    basis_mm = (spacing.T if spacing.ndim == 2 else spacing * np.eye(prediction.ndim))[np.array(prediction.shape) > 1]
    prediction, reference = prediction.squeeze(), reference.squeeze()
    extents = zip(get_bounding_box(prediction), get_bounding_box(reference), strict=True)
    box = tuple(slice(min(first.start, second.start), max(first.stop, second.stop)) for first, second in extents)
    surfaces = find_surface(prediction[box]), find_surface(reference[box])
    directed = [_compute_directed_distances(source, target, basis_mm) for source, target in (surfaces, surfaces[::-1])]
    pooled = np.concatenate(directed)
    percentile = max(np.percentile(distances, 95) for distances in (directed if hd95 == "larger" else [pooled]))
    surface_dice = np.mean(pooled <= tolerance_mm + 1e-6)
    return Distances(float(pooled.max()), float(percentile), float(pooled.mean()), float(surface_dice))


def _compute_directed_distances(source: BinaryMask, target: BinaryMask, basis_mm: FloatArray) -> FloatArray:
    """Return the distance in mm from each `source` voxel to the nearest `target` voxel. Shared ones need no query."""
    query_points = _find_voxel_indices(source & ~target) @ basis_mm
    tree = KDTree(_find_voxel_indices(target) @ basis_mm, leafsize=32, balanced_tree=False, compact_nodes=False)
    distances, _ = tree.query(query_points, workers=-1 if len(query_points) > 5000 else 1)
    return np.concatenate([distances, np.zeros(np.count_nonzero(source) - len(query_points))])


def _find_voxel_indices(mask: BinaryMask) -> NDArray[np.intp]:
    """Return (voxel, axis) indices like `np.argwhere`, but in memory order, which is several times faster."""
    order: Literal["C", "F"] = "F" if mask.flags.f_contiguous else "C"
    return np.column_stack(np.unravel_index(np.flatnonzero(mask.ravel(order)), mask.shape, order))
