"""Type aliases for arrays, and the class index that marks ignored voxels."""

import numpy as np
from numpy.typing import NDArray

IGNORE_INDEX = 255
"""The class index of voxels that are excluded from losses, audits and scores."""

type LabelMap = NDArray[np.uint8]
"""A class index per voxel: 0 is background, and `IGNORE_INDEX` is ignored."""
type BinaryMask = NDArray[np.bool_]
"""True for the voxels inside a structure."""
type FloatArray = NDArray[np.float64]
"""Double-precision values of any shape."""
