"""Derives the settings that the user did not give from the data set's statistics and the device."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import numpy as np

from stocot_seg.core.arrays import FloatArray
from stocot_seg.core.errors import InputError
from stocot_seg.core.geometry import MIN_SLICES_3D, THICK_SLICE_RATIO
from stocot_seg.core.settings import Augmentation, Budget, Normalisation, Plan, Settings, UNetName
from stocot_seg.segmentation.case_statistics import CaseStatistics
from stocot_seg.segmentation.statistics import MaskStatistics

_DEFAULT_EPOCHS = 30
"""The default budget, before it is clipped to the device's range of step counts."""


class _Capacity(NamedTuple):
    """The sizes that suit a device. `widths` are those of the first levels; deeper levels repeat the last."""

    max_patch_side: int
    batch: int
    widths: tuple[int, ...]


def plan_run(settings: Settings, statistics: MaskStatistics, *, accelerated: bool) -> Settings:
    """Complete the plan, the augmentation and the budget. Each default depends on earlier values, given or derived.

    Args:
        settings: The user's settings. Every value that they set explicitly is kept.
        statistics: Of the data set. Test cases are used only if there are no others.
        accelerated: Whether training runs on a GPU.

    Returns:
        A copy of `settings` with every value resolved.

    Raises:
        InputError: If the given values of `settings.plan` contradict one another, the data or the task.
    """
    pairs = zip(statistics.dataset.cases, statistics.cases, strict=True)
    cases = [item for case, item in pairs if case.split != "test"] or list(statistics.cases)
    values, channel_count = settings.plan.get_explicit_values(), len(statistics.channels)
    if values.get("network", "basic") not in get_args(UNetName) or "weights" in values:
        raise InputError(f"Masks need a 'plan.network' of {', '.join(get_args(UNetName))}, and no 'plan.weights'.")
    is_physical = values.setdefault("unit", "mm" if all(case.is_physical for case in cases) else "pixel") == "mm"
    shapes = np.array([case.shape for case in cases])
    spacings = np.array([case.spacing_mm if is_physical else (1, 1, 1) for case in cases], np.float64)
    median_spacing = np.median(spacings, axis=0)
    dimensions = values["dimensions"] = _select_dimensions(values, np.median(shapes[:, 0]), median_spacing)

    min_thickness, max_thickness = _compute_thickness_range(cases, spacings[:, 1:].min(axis=1))
    # If even the thinnest structure is many voxels thick, a wider field of view helps more than the finest detail.
    default_spacing = np.maximum(median_spacing[-dimensions:], min_thickness / (64 if accelerated else 24))
    spacing = values.setdefault("spacing", tuple(default_spacing.round(4).tolist()))
    median_shape = np.median((shapes * spacings)[:, -dimensions:], axis=0) / spacing
    values.setdefault("network", "dynunet" if accelerated else "subpixel")
    values.setdefault("normalisation", tuple(_select_normalisation(cases, index) for index in range(channel_count)))
    capacity = _select_capacity(dimensions, max_thickness / spacing[-1], len(statistics.labels), accelerated)
    plan = _complete_plan(values, median_shape, capacity)
    _validate_plan(plan, channel_count)

    reduced_ranges = {"rotation_degrees": 12, "zoom": 0.12} if dimensions == 3 else {}
    augmentation = Augmentation.model_validate(reduced_ranges | settings.augmentation.model_dump(exclude_unset=True))
    voxel_count = median_shape.prod() * (len(cases) if dimensions == 3 else shapes[:, 0].sum())
    steps = _DEFAULT_EPOCHS * voxel_count / (plan.batch * math.prod(plan.patch))
    min_steps, max_steps = (10_000, 100_000) if accelerated else (4_000, 10_000)
    budget = settings.budget or Budget(steps=int(round(np.clip(steps, min_steps, max_steps), -2)))
    return settings.model_copy(update={"plan": plan, "augmentation": augmentation, "budget": budget})


def _select_dimensions(values: dict[str, Any], slice_count: float, spacing: FloatArray) -> int:
    """Return the number of dimensions that the given `values` imply; by default 3 for many thin slices, else 2."""
    implied = {len(values[name]) for name in ("patch", "spacing") if name in values}
    implied |= {values["dimensions"]} if "dimensions" in values else set()
    if len(implied) > 1 or implied - {2, 3}:
        problem = f"'plan.patch' and 'plan.spacing' need a number per dimension, 2 or 3, but the plan implies {implied}"
        raise InputError(f"{problem} dimensions. Delete them to use the defaults.")
    is_volume = slice_count >= MIN_SLICES_3D and spacing[0] < THICK_SLICE_RATIO * spacing[1:].max()
    return min(implied, default=3 if is_volume else 2)


def _complete_plan(values: dict[str, Any], median_shape: FloatArray, capacity: _Capacity) -> Plan:
    """Add a patch no larger than the median image, and a network that downsamples it to between 4 and 7 voxels."""
    sides = np.array(values.get("patch") or np.minimum(median_shape, capacity.max_patch_side))
    downsampling_count = int(math.log2(max(sides.min(), 1))) - 2
    level_count = {"subpixel": downsampling_count, "dynunet": downsampling_count + 1, "basic": 5}[values["network"]]
    widths = (*capacity.widths, *capacity.widths[-1:] * 2)[: min(max(level_count, 3), 6)]
    plan = Plan.model_validate({"widths": widths, "batch": capacity.batch} | values)
    patch = tuple(max(2, round(side / plan.stride)) * plan.stride for side in sides.tolist())
    return plan.model_copy(update={"patch": plan.patch or patch})


def _compute_thickness_range(cases: Sequence[CaseStatistics], pixel_sizes: FloatArray) -> tuple[float, float]:
    """Return the median thickness of the thinnest and of the thickest structure, in the unit of `pixel_sizes`."""
    thicknesses: dict[str, list[float]] = defaultdict(list)
    for case, pixel_size in zip(cases, pixel_sizes, strict=True):
        for name, thickness_voxels in case.thickness.items():
            thicknesses[name].append(thickness_voxels * pixel_size)
    medians = [float(np.median(values)) for values in thicknesses.values()] or [0.0]
    return min(medians), max(medians)


def _select_capacity(dimensions: int, max_thickness_voxels: float, class_count: int, accelerated: bool) -> _Capacity:
    if accelerated:
        return _Capacity(*((256, 16) if dimensions == 2 else (128, 2)), widths=(32, 64, 128, 256, 320))
    if dimensions == 3:
        return _Capacity(64, 2, widths=(16, 32, 64, 128) if class_count <= 4 else (32, 48, 64, 128))
    return _Capacity(*((160, 4) if max_thickness_voxels > 48 else (96, 8)), widths=(32, 48, 64, 128))


def _select_normalisation(cases: Sequence[CaseStatistics], channel: int) -> Normalisation:
    """Return 'colour', 'z-score', or a window in Hounsfield units if `channel` is CT in most cases."""
    if any(case.colour for case in cases):
        return "colour"
    ct_cases = [case for case in cases if channel < case.channels and case.is_ct[channel]]
    if 2 * len(ct_cases) <= len(cases):
        return "z-score"
    ranges = [case.labelled_range[channel] for case in ct_cases if case.labelled_range] or [(-1000, 1000)]
    low, high = np.median(ranges, axis=0)
    margin = max((high - low) / 2, 50)  # the surrounding tissue is needed to locate a structure's boundary
    return round(low - margin), round(high + margin)


def _validate_plan(plan: Plan, channel_count: int) -> None:
    problems, level_count, stride = plan.find_normalisation_problems(channel_count), len(plan.widths), plan.stride
    if level_count < 3 or (plan.network == "basic" and level_count != 5):
        problems.append(f"'plan.widths' has {level_count} levels. 'basic' needs 5, the other networks at least 3.")
    if any(side % stride or side < 2 * stride for side in plan.patch):
        problems.append(f"'plan.patch' is {list(plan.patch)}. Use multiples of {stride}, at least {2 * stride}.")
    if problems:
        raise InputError(*problems)
