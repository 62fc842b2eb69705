"""The overlap, volume and distance scores of one label in one case."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from stocot_seg.core.arrays import BinaryMask
from stocot_seg.metrics.distances import Distances

METRICS = ("dice", "iou", "hd", "hd95", "assd", "surface_dice", "volume_error_ml", "volume_error_percent")
type DistanceFunction = Callable[[BinaryMask, BinaryMask], Distances]


def compute_dice(first: BinaryMask, second: BinaryMask) -> float:
    """Return the Dice coefficient of two masks of the same shape, from 0 to 1, or NaN if both are empty.

    Example:
        >>> float(compute_dice(np.array([True, True, False]), np.array([False, True, True])))
        0.5
    """
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero(first & second) / total if total else np.nan


def score_label(
    prediction: BinaryMask, reference: BinaryMask, compute_distances: DistanceFunction, voxel_ml: float
) -> dict[str, float | str]:
    """Compute all metrics of one label.

    Args:
        prediction: The predicted mask of the label.
        reference: The reference mask, of the same shape.
        compute_distances: Called with both masks if neither is empty.
        voxel_ml: The volume of one voxel.

    Returns:
        `status`, `predicted_ml`, `reference_ml`, and those of `METRICS` that are defined. The status is "scored" if
        neither mask is empty. It is "missed" for an empty prediction and "spurious" for an empty reference, with
        overlaps of 0 and no distances. It is "absent" if both masks are empty, with no metrics.
    """
    predicted_count, reference_count = np.count_nonzero(prediction), np.count_nonzero(reference)
    volumes = {"predicted_ml": predicted_count * voxel_ml, "reference_ml": reference_count * voxel_ml}
    if not predicted_count and not reference_count:
        return {"status": "absent", **volumes}
    dice, excess_count = compute_dice(prediction, reference), predicted_count - reference_count
    scores = {"dice": dice, "iou": dice / (2 - dice), "volume_error_ml": excess_count * voxel_ml, **volumes}
    if reference_count:
        scores["volume_error_percent"] = 100 * excess_count / reference_count
    if predicted_count and reference_count:
        return {"status": "scored", **scores, **asdict(compute_distances(prediction, reference))}
    return {"status": "missed" if reference_count else "spurious", **scores, "surface_dice": 0.0}
