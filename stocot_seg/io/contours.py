"""Rasterisation of closed contours."""

from collections.abc import Iterable

import numpy as np

from stocot_seg.core.arrays import BinaryMask, FloatArray


def fill_contours(contours: Iterable[FloatArray], shape: tuple[int, ...]) -> BinaryMask:
    """Mark the pixels whose centres are inside an odd number of contours, so that a nested contour is a hole.

    Args:
        contours: Closed polygons, each of shape (point, 2), in fractional (i, j) indices.
        shape: The (i, j) shape of the result.

    Example:
        >>> fill_contours([np.array([[0.5, 0.5], [1.5, 0.5], [1.5, 2.5], [0.5, 2.5]])], (2, 4)).astype(int)
        array([[0, 0, 0, 0],
               [0, 1, 1, 0]])
    """
    crossings = np.zeros((shape[0] + 1, shape[1]), np.int32)
    scan_lines = np.arange(shape[1])
    for starts in contours:
        ends = np.roll(starts, -1, axis=0)
        edges, j = np.nonzero((starts[:, 1:] <= scan_lines) != (ends[:, 1:] <= scan_lines))
        (i0, j0), (i1, j1) = starts[edges].T, ends[edges].T
        i = i0 + (j - j0) * (i1 - i0) / (j1 - j0)
        np.add.at(crossings, (np.ceil(i).clip(0, shape[0]).astype(int), j), 1)
    return np.asarray(crossings.cumsum(axis=0)[:-1] % 2 == 1)
