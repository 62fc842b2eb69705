"""Synthetic annotation faults for masks.

Each function in `MASK_FAULTS` takes a (slice, down, right) label map that has at least one structure and no ignored
voxels, and a `FaultContext`. It returns a new label map, which equals the input if the fault does not apply.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from stocot_seg.core.arrays import IGNORE_INDEX, BinaryMask, LabelMap
from stocot_seg.core.geometry import get_bounding_box
from stocot_seg.core.morphology import count_border_faces, count_slice_voxels, dilate_mask


@dataclass(frozen=True)
class FaultContext:
    """The inputs of a fault other than the mask.

    Attributes:
        rng: The source of all randomness.
        axes: The axes along which boundaries may move, which excludes the axis across thick slices.
        annotated: The class indices of the structures that this mask may contain.
    """

    rng: np.random.Generator
    axes: Sequence[int]
    annotated: Sequence[int]

    def sample_label(self, mask: LabelMap) -> int:
        """Return the class index of a random structure in `mask`."""
        return int(self.rng.choice(np.unique(mask[mask != 0])))

    def sample_distance(self, region: BinaryMask, low: float, high: float) -> int:
        """Return a distance of at least 1 voxel, between `low` and `high` times half the thickness of `region`."""
        thickness = 2 * len(self.axes) * np.count_nonzero(region) / max(count_border_faces(region, self.axes), 1)
        return max(1, round(thickness * self.rng.uniform(low, high) / 2))

    def sample_smooth_field(self, shape: tuple[int, ...], scale: float) -> np.ndarray:
        """Return a random float32 field of standard deviation 1 that varies over about `scale` voxels along `axes`."""
        knot_counts = [int(size / scale) + 2 if axis in self.axes else size for axis, size in enumerate(shape)]
        field = ndimage.zoom(self.rng.standard_normal(knot_counts, np.float32), np.divide(shape, knot_counts), order=1)
        return np.asarray(field / (field.std() + 1e-6))


def dilate_structure(mask: LabelMap, context: FaultContext) -> LabelMap:
    """Grow one structure into the background and into its neighbours."""
    region = mask == (label := context.sample_label(mask))
    return np.where(dilate_mask(region, context.axes, context.sample_distance(region, 0.25, 0.5)), label, mask)


def erode_structure(mask: LabelMap, context: FaultContext) -> LabelMap:
    """Shrink one structure; the removed voxels take the nearest other label."""
    region = mask == context.sample_label(mask)
    distance = context.sample_distance(region, 0.15, 0.35)
    return _reassign_voxels(mask, region, region & dilate_mask(~region, context.axes, distance))


def perturb_boundary(mask: LabelMap, context: FaultContext) -> LabelMap:
    """Move the boundary of one structure by a Markov process, then smooth it.

    Each step dilates or erodes a random half of the boundary. One of the two directions is four times as likely.
    """
    region = original = mask == (label := context.sample_label(mask))
    dilation_probability = context.rng.choice([0.2, 0.8])
    for _ in range(3 * context.sample_distance(region, 0.3, 0.6)):
        selected = context.rng.random(mask.shape, np.float32) < 0.5
        if context.rng.random() < dilation_probability:
            region = region | (dilate_mask(region, context.axes) & selected)
        else:
            region = region & ~(dilate_mask(~region, context.axes) & selected)
    region = ndimage.gaussian_filter(region.astype(np.float32), 0.7, axes=context.axes) > 0.5
    return np.where(region, label, _reassign_voxels(mask, original, original & ~region))


def shift_mask(mask: LabelMap, context: FaultContext) -> LabelMap:
    """Translate all structures together in a random direction."""
    direction = context.rng.standard_normal(3) * np.isin(range(3), context.axes)
    offset = direction / np.linalg.norm(direction) * max(2, context.sample_distance(mask != 0, 0.25, 0.5))
    return np.asarray(ndimage.shift(mask, offset.round(), order=0))


def warp_mask(mask: LabelMap, context: FaultContext) -> LabelMap:
    """Deform all structures with a smooth random displacement field."""
    amplitude = max(1.5, context.sample_distance(mask != 0, 0.15, 0.3))
    box, warped = get_bounding_box(mask != 0, round(3 * amplitude)), mask.copy()
    coordinates = np.indices(mask[box].shape, np.float32)
    for axis in context.axes:
        coordinates[axis] += amplitude * context.sample_smooth_field(coordinates.shape[1:], 6 * amplitude)
    warped[box] = ndimage.map_coordinates(mask[box], coordinates, order=0, mode="nearest")
    return warped


def remove_structure(mask: LabelMap, context: FaultContext) -> LabelMap:
    """Replace one structure with background."""
    return np.where(mask == context.sample_label(mask), 0, mask)


def add_blob(mask: LabelMap, context: FaultContext) -> LabelMap:
    """Add a ball, or a disc in a thick slice, with the label of one structure to the nearby background."""
    label, radius = context.sample_label(mask), max(3, context.sample_distance(mask != 0, 0.4, 0.8))
    neighbourhood = dilate_mask(mask != 0, context.axes, radius)
    centres = np.argwhere(dilate_mask(neighbourhood, context.axes, radius) & ~neighbourhood)
    if not len(centres):
        return mask.copy()
    centre, radii = context.rng.choice(centres), np.where(np.isin(range(3), context.axes), radius, 0.5)
    squared_offsets = [((np.arange(size) - centre[axis]) / radii[axis]) ** 2 for axis, size in enumerate(mask.shape)]
    return np.where((sum(np.ix_(*squared_offsets)) <= 1) & (mask == 0), label, mask)


def swap_labels(mask: LabelMap, context: FaultContext) -> LabelMap:
    """Exchange the label of one structure with another annotated label."""
    first = context.sample_label(mask)
    second = int(context.rng.choice([label for label in context.annotated if label != first] or [first]))
    return np.where(mask == first, second, np.where(mask == second, first, mask)).astype(np.uint8)


def skip_slices(mask: LabelMap, context: FaultContext) -> LabelMap:
    """Clear a run of labelled slices, other than the first and the last."""
    inner_slices, result = np.flatnonzero(count_slice_voxels(mask != 0, 0))[1:-1], mask.copy()
    if len(inner_slices):
        count = max(1, round(len(inner_slices) * context.rng.uniform(0.15, 0.35)))
        start = context.rng.integers(len(inner_slices) - count + 1)
        result[inner_slices[start : start + count]] = 0
    return result


MASK_FAULTS = {
    "dilation": dilate_structure,
    "erosion": erode_structure,
    "markov": perturb_boundary,
    "shift": shift_mask,
    "warp": warp_mask,
    "missing": remove_structure,
    "extra": add_blob,
    "swap": swap_labels,
    "skip": skip_slices,
}
"""The fault functions by kind. The result of "mix" for a given seed depends on their order."""


def plant_fault(mask: LabelMap, kind: str, context: FaultContext) -> tuple[LabelMap, str]:
    """Apply one fault to a mask, leaving ignored voxels unchanged.

    Args:
        mask: A (slice, down, right) label map. It is not modified.
        kind: A key of `MASK_FAULTS`, which is attempted up to three times; or "mix", which attempts each kind once, in
            random order. The first attempt that changes the mask is returned.
        context: The random generator and the constraints on the fault.

    Returns:
        The faulty mask and the kind of its fault; or `mask` and "none" if no attempt changed it.
    """
    ignored = mask == IGNORE_INDEX
    structures = np.where(ignored, 0, mask)
    if structures.any():
        for attempt in context.rng.permutation(list(MASK_FAULTS)).tolist() if kind == "mix" else [kind] * 3:
            faulty = np.where(ignored, IGNORE_INDEX, MASK_FAULTS[attempt](structures, context)).astype(np.uint8)
            if (faulty != mask).any():
                return faulty, attempt
    return mask, "none"


def _reassign_voxels(mask: LabelMap, region: BinaryMask, removed: BinaryMask) -> LabelMap:
    """Return a copy of `mask` in which the `removed` voxels of `region` have the nearest label outside `region`."""
    box, result = get_bounding_box(region, 1), mask.copy()
    nearest = ndimage.distance_transform_edt(region[box], return_distances=False, return_indices=True)
    np.copyto(result[box], mask[box][tuple(nearest)], where=removed[box])
    return result
