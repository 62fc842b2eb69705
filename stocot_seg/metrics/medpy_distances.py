"""Surface distances computed by MedPy, for results that must match a paper.

MedPy is licensed under the GPL-3, so import this module only where it is used.
"""

import numpy as np
from medpy.metric import binary

from stocot_seg.core.arrays import BinaryMask, FloatArray
from stocot_seg.metrics.distances import Distances


def compute_medpy_distances(prediction: BinaryMask, reference: BinaryMask, spacing_mm: FloatArray) -> Distances:
    """Compute the surface distances of two masks with MedPy.

    Args:
        prediction: A non-empty mask. Axes of length 1 are ignored.
        reference: A non-empty mask of the same shape.
        spacing_mm: The voxel spacing along each axis.

    Returns:
        The distances in mm, with the pooled HD95. `surface_dice` is NaN, as MedPy does not implement it.
    """
    arguments = (prediction.squeeze(), reference.squeeze(), spacing_mm[np.array(prediction.shape) > 1])
    hd, hd95, assd = (float(metric(*arguments)) for metric in (binary.hd, binary.hd95, binary.assd))
    return Distances(hd, hd95, assd, surface_dice=np.nan)
