"""How a scan's own grid maps to the upright, evenly spaced one on which the networks work."""

import math
from dataclasses import dataclass

import numpy as np

from stocot_seg.core.arrays import LabelMap
from stocot_seg.core.errors import InputError
from stocot_seg.core.geometry import Grid, Orientation, compute_zoom, get_upright_orientation
from stocot_seg.core.settings import Plan
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.masks import Mask
from stocot_seg.datasets.scans import Scan
from stocot_seg.io.volume import MAX_VALUES


@dataclass(frozen=True)
class WorkingGrid:
    """The working grid of one scan. Shapes and spacings are (slice, down, right).

    Attributes:
        orientation: Reorders the file's axes to be upright.
        upright_shape: The scan's own size.
        upright_spacing: The scan's own voxel size, in the unit of the working grid's.
        shape: The size of the working grid.
    """

    orientation: Orientation
    upright_shape: tuple[int, ...]
    upright_spacing: tuple[float, ...]
    shape: tuple[int, ...]

    @classmethod
    def from_plan(cls, grid: Grid, plan: Plan) -> WorkingGrid:
        """Map `grid` to the spacing of `plan`, or raise `InputError` if the result would be too large."""
        orientation = get_upright_orientation(grid, by_slices=plan.dimensions == 2)
        shape, zoom = np.take(grid.shape, orientation.order), np.ones(3)
        if plan.unit == "pixel" or grid.is_physical:
            spacing = grid.spacing_mm.take(orientation.order) if plan.unit == "mm" else np.ones(3)
            zoom[-plan.dimensions :] = compute_zoom(spacing[-plan.dimensions :], plan.spacing)
        if (shape * zoom).prod() > MAX_VALUES / 2:
            raise InputError(f"is {grid}, too large at the planned spacing {list(plan.spacing)}. Check its units.")
        working_shape = np.maximum(1, (shape * zoom).round()).astype(int)
        spacing = zoom * get_working_spacing(plan)
        return cls(orientation, tuple(shape.tolist()), tuple(spacing.tolist()), tuple(working_shape.tolist()))

    def resample_labels(self, labels: LabelMap) -> LabelMap:
        """Map (i, j, k) class indices to the working grid, by nearest neighbour."""
        labels = self.orientation.apply(labels)
        for axis, (old_size, size) in enumerate(zip(self.upright_shape, self.shape, strict=True)):
            if old_size != size:
                labels = labels.take(((np.arange(size) + 0.5) * old_size / size).astype(int), axis)
        return np.ascontiguousarray(labels)


@dataclass(frozen=True, eq=False)
class LoadedScan:
    """A case with its images in memory, and their working grid."""

    case: Case
    scan: Scan
    grid: WorkingGrid


@dataclass(frozen=True, eq=False)
class LoadedCase(LoadedScan):
    """A loaded scan with its mask."""

    mask: Mask


def get_working_spacing(plan: Plan) -> tuple[float, ...]:
    """Return the (slice, down, right) spacing of the working grid. The slices of a 2D plan are infinitely far apart."""
    return (math.inf, *plan.spacing)[-3:]


def estimate_voxel_count(shape: tuple[int, ...], spacing_mm: tuple[float, ...], plan: Plan) -> float:
    """Estimate how many voxels an upright scan has on the working grid."""
    spacing = spacing_mm[-plan.dimensions :] if plan.unit == "mm" else ()
    return math.prod(shape) * math.prod(spacing) / math.prod(plan.spacing)
