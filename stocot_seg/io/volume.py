"""The records that readers return, and the checks of a header that all readers share."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from stocot_seg.core.arrays import BinaryMask
from stocot_seg.core.errors import InputError
from stocot_seg.core.geometry import Grid

MAX_VALUES = 2**31
"""The maximum number of values in one file."""

type Colour = tuple[int, int, int]
"""Red, green and blue, from 0 to 255."""
type SegmentStyle = tuple[int, str, Colour]
"""The label value, name and colour of a segment to be written."""
type LayerKind = Literal["channels", "colour", "time", "unknown"]
"""The meaning of a volume's first axis; "unknown" if the file does not say whether it is channels or time."""


@dataclass(frozen=True, eq=False)
class Volume:
    """The values of a file, with their geometry.

    Attributes:
        array: Values of shape (layer, i, j, k). Layers are channels or time frames; most files have one.
        grid: The geometry of (i, j, k).
        suffix: The file suffix with which a mask of this volume is written, such as ".nii.gz".
        layers: The meaning of the layer axis.
        modality: The DICOM modality, such as "CT"; empty for other formats.
        header: What the writer of this format needs to reproduce the grid exactly.
    """

    array: np.ndarray
    grid: Grid
    suffix: str
    layers: LayerKind = "channels"
    modality: str = ""
    header: Any = None


@dataclass(frozen=True, eq=False)
class Segment:
    """One named structure. Unlike the values of a label map, segments can overlap.

    Attributes:
        name: The name in the file.
        voxels: The mask, of shape (i, j, k).
        grid: The geometry of `voxels`.
        value: The label value or segment number, if the file has one.
        colour: The display colour, if it was read from the file.
    """

    name: str
    voxels: BinaryMask
    grid: Grid
    value: int | None = None
    colour: Colour | None = None


def check_size(path: Path, shape: tuple[int, ...]) -> None:
    """Raise an `InputError` if the `shape` in a file's header is empty or exceeds `MAX_VALUES`, before it is loaded."""
    if not 0 < math.prod(map(int, shape)) <= MAX_VALUES:
        raise InputError(
            f"{path}: its header gives a size of {'x'.join(map(str, shape))}, but a file must hold between 1 and "
            f"{MAX_VALUES:,} values. Crop or split the scan, or export it again if the header is wrong."
        )


def create_checked_grid(path: Path, shape: tuple[int, ...], affine: np.ndarray) -> Grid:
    """Create the grid of a file from its (i, j, k) `shape` and its 4x4 `affine` to RAS millimetres.

    Raises:
        InputError: If `affine` is singular or not finite.
    """
    if not np.isfinite(affine).all() or abs(np.linalg.det(affine[:3, :3])) < 1e-15:
        raise InputError(f"{path}: its header has a zero or NaN spacing, direction or origin. Repair the header.")
    return Grid(tuple(map(int, shape)), np.asarray(affine, dtype=np.float64))


def cast_to_smallest_integer(array: np.ndarray) -> np.ndarray:
    """Cast whole numbers to the smallest integer type that holds them and that every format supports.

    Example:
        >>> cast_to_smallest_integer(np.array([0.0, 300.0])).dtype
        dtype('int16')
    """
    low, high = array.min(), array.max()
    limits = (np.iinfo(np.uint8), np.iinfo(np.int16), np.iinfo(np.int32))
    dtypes = (limit.dtype for limit in limits if limit.min <= low and high <= limit.max)
    return array.astype(next(dtypes, np.int64), copy=False)
