"""Evidence pooled per case and structure, which is far stronger than that of any one voxel."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from stocot_seg.auditing.evidence import Evidence
from stocot_seg.core.arrays import BinaryMask, FloatArray, LabelMap
from stocot_seg.core.geometry import Box, get_bounding_box
from stocot_seg.core.morphology import count_border_faces, count_slice_voxels, dilate_mask
from stocot_seg.metrics.overlap import compute_dice

MAX_DEPTH_VOXELS = 4
"""A mismatched voxel is weighted by its distance from the other boundary, up to this distance."""
MIN_BOUNDARY_FACES = 20
"""Added to the size of each boundary, so that a tiny structure does not get a large relative error."""
MIN_SKIPPED_SLICE_VOXELS = 10
"""A blank slice counts as skipped only if the model predicts at least this many voxels in it."""


@dataclass(frozen=True, eq=False)
class Measures:
    """The disagreement between one mask and the model.

    Every array is (class,). Lengths are in voxels. A value is NaN where there is nothing to measure, as for background.

    Attributes:
        boundary_bias: The mean distance by which the given boundary lies outside the predicted one.
        boundary_error: The root mean square distance between the boundaries, weighted by the model's certainty.
        stray_error: What stray predicted components would add to `boundary_error`, in quadrature. The other
            measures exclude those components.
        component_count: The number of connected components in the given structure.
        dice: The Dice coefficient, if the given mask has the structure.
        has_skipped_slices: Whether slices within the structure were left blank.
        undetected: Whether the model predicts under a quarter of the given structure's volume, and takes most of
            the structure for background.
    """

    boundary_bias: FloatArray
    boundary_error: FloatArray
    stray_error: FloatArray
    component_count: FloatArray
    dice: FloatArray
    has_skipped_slices: NDArray[np.bool_]
    undetected: NDArray[np.bool_]


def compute_measures(evidence: Evidence) -> Measures:
    """Measure the disagreement between the given and the predicted mask, for each structure."""
    bias, error, stray_error, component_count, dice = np.full((5, evidence.classes), math.nan)
    has_skipped_slices, undetected = np.zeros((2, evidence.classes), bool)
    axes, strays, labels = evidence.axes, evidence.find_stray_voxels(), range(1, evidence.classes)
    for label, box, given, all_predicted in iterate_structures(evidence.given, evidence.predicted, labels):
        certainty, predicted = evidence.compute_certainty(box), all_predicted & ~strays[box]
        boundary_size = compute_boundary_size(given, predicted, axes)
        outside = _sum_squared_depths(given, predicted, certainty, axes)
        error[label] = math.sqrt((outside + _sum_squared_depths(predicted, given, certainty, axes)) / boundary_size)
        stray_squares = _sum_squared_depths(all_predicted & strays[box], given, certainty, axes)
        stray_error[label] = math.sqrt(stray_squares / boundary_size)
        given_volume, predicted_volume = np.count_nonzero(given), np.count_nonzero(predicted)
        if given_volume:
            is_small = predicted_volume < given_volume / 4
            undetected[label] = is_small and np.mean(evidence.predicted[box][given] == 0) > 0.5
            dice[label] = compute_dice(given, predicted)
            component_count[label] = ndimage.label(dilate_mask(given, range(given.ndim)))[1]
        if given_volume and predicted_volume:
            bias[label] = (given_volume - predicted_volume) / boundary_size
            has_skipped_slices[label] = find_skipped_slices(given, predicted, certainty) is not None
    return Measures(bias, error, stray_error, component_count, dice, has_skipped_slices, undetected)


def iterate_structures(
    given: LabelMap, predicted: LabelMap, labels: Iterable[int], margin: int = 1
) -> Iterator[tuple[int, Box, BinaryMask, BinaryMask]]:
    """Crop two label maps to one structure at a time.

    Args:
        given: The annotated label map. Changes between iterations are seen by the later structures.
        predicted: The model's label map, of the same shape.
        labels: The class indices to visit. Those in neither map are skipped.
        margin: The number of voxels to keep around each structure.

    Yields:
        The label, a box around both versions of its structure, and the given and the predicted mask within that box.
    """
    for label in labels:
        given_mask, predicted_mask = given == label, predicted == label
        if (union := given_mask | predicted_mask).any():
            box = get_bounding_box(union, margin)
            yield label, box, given_mask[box], predicted_mask[box]


def compute_boundary_size(given: BinaryMask, predicted: BinaryMask, axes: list[int]) -> float:
    """Compute the mean number of voxel faces across `axes` in the two boundaries, plus `MIN_BOUNDARY_FACES`."""
    return (count_border_faces(given, axes) + count_border_faces(predicted, axes)) / 2 + MIN_BOUNDARY_FACES


def find_skipped_slices(
    given: BinaryMask, predicted: BinaryMask, certainty: NDArray[np.float32]
) -> tuple[int, NDArray[np.intp]] | None:
    """Find blank slices between annotated ones, through which the model continues the structure.

    The model must predict, with a certainty above 0.5, a third of the area interpolated from the annotated slices.

    Args:
        given: The annotated structure.
        predicted: The predicted structure, of the same shape.
        certainty: From `Evidence.compute_certainty`, of the same shape.

    Returns:
        The first axis that has such slices, and their indices. None if there are none, or if the mask is 2D.
    """
    if given.ndim < 3 or 1 in given.shape:
        return None
    for axis in range(3):
        areas = count_slice_voxels(given, axis)
        annotated = np.flatnonzero(areas)
        if 0 < len(annotated) <= annotated[-1] - annotated[0]:
            expected = np.interp(np.arange(len(areas)), annotated, areas[annotated], left=math.inf, right=math.inf)
            predicted_areas = count_slice_voxels(predicted & (certainty > 0.5), axis)
            skipped = (areas == 0) & (predicted_areas >= np.maximum(expected / 3, MIN_SKIPPED_SLICE_VOXELS))
            if skipped.any():
                return axis, np.flatnonzero(skipped)
    return None


def _sum_squared_depths(mask: BinaryMask, other: BinaryMask, certainty: NDArray[np.float32], axes: list[int]) -> float:
    """Sum, along the boundary, the squared distance by which `mask` extends beyond `other`: layer d adds 2d - 1."""
    total, outside = 0.0, mask & ~other
    for depth in range(MAX_DEPTH_VOXELS):
        if not outside.any():
            break
        total += (2 if depth else 1) * float(certainty[outside].sum())
        other = dilate_mask(other, axes)
        outside &= ~other
    return total
