"""Reads the image files of a case into one validated array."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from stocot_seg.core.errors import InputError
from stocot_seg.core.geometry import Grid, reindex_to_grid
from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.masks import Mask, read_mask
from stocot_seg.io.formats import is_dicom_file, read_volume
from stocot_seg.io.volume import Volume

MAX_IMPLICIT_CHANNELS = 4
"""The maximum length at which an axis of unknown meaning is assumed to hold channels."""


@dataclass(frozen=True, eq=False)
class Scan:
    """All channels and time frames of a case.

    Attributes:
        array: (frame, channel, i, j, k) intensities.
        source: The first image file, whose grid and format the case's outputs use.
    """

    array: np.ndarray
    source: Volume

    @property
    def grid(self) -> Grid:
        """The voxel grid of every channel and frame."""
        return self.source.grid

    @property
    def dicom_patient(self) -> str:
        """The DICOM PatientID, or '' if there is none."""
        slices = getattr(self.source.header, "slices", None)
        return str(slices[0].file.get("PatientID") or "") if slices else ""


def read_image(case: Case, path: Path) -> Volume:
    """Read the image of `case` at `path`; among several DICOM series, the one that its segmentation refers to."""
    referenced_series = None
    if path.is_dir() and (label_path := case.labels.get("")) and is_dicom_file(label_path):
        from stocot_seg.io.dicom.files import open_dicom
        from stocot_seg.io.dicom.segments import get_referenced_series

        referenced_series = get_referenced_series(open_dicom(label_path))
    return read_volume(path, series=case.series, referenced_series=referenced_series)


def read_labelled_scan(case: Case, options: ReadOptions) -> tuple[Scan, Mask]:
    """Read the images and the mask of a case.

    Args:
        case: The case to read. If it has a `frame`, only that time frame is kept.
        options: How to read the files.

    Returns:
        The scan, and its mask with the same grid and time frames.

    Raises:
        InputError: If a file is unreadable, or the images and the mask do not match.
    """
    volumes = _read_channels(case)
    mask = read_mask(case, volumes[0], options)
    frame_count, layer_count = len(mask.values), len(volumes[0].array)
    if frame_count > 1 and frame_count != layer_count:
        raise InputError(
            f"its mask has {frame_count} volumes and its image {layer_count}. A mask holds one label per voxel and "
            "time frame; give binary masks per structure in 'label_<name>' columns."
        )
    is_time = frame_count > 1 or _has_time_axis(case, volumes[0], options, default=layer_count > MAX_IMPLICIT_CHANNELS)
    if is_time and frame_count == 1 and layer_count > 1 and case.frame is None:
        raise InputError(
            f"its image has {layer_count} volumes and its mask one. If they are time frames, name the labelled one in "
            "a 'frame' column; if they are channels, set 'data: {fourth_axis: channels}' in a --config file."
        )
    return _stack_channels(case, volumes, is_time=is_time), mask.select_frame(case.frame)


def read_unlabelled_scan(case: Case, options: ReadOptions, channels: Sequence[str] | None) -> Scan:
    """Read the images of a case, without its mask.

    Args:
        case: The case to read. If it has a `frame`, only that time frame is kept.
        options: How to read the files.
        channels: The channels that a model expects, which have names if they came from separate files and are ''
            otherwise. None accepts any channels.

    Returns:
        The scan, with its channels in the order of `channels`.

    Raises:
        InputError: If a file is unreadable, or the channels do not match `channels`.
    """
    if channels is not None and len(case.images) > 1 and all(channels):
        if case.images.keys() != set(channels):
            raise InputError(f"has the channels {', '.join(case.images)}, but the model needs {', '.join(channels)}.")
        case = replace(case, images={name: case.images[name] for name in channels})
    volumes = _read_channels(case)
    assume_time = len(volumes[0].array) > MAX_IMPLICIT_CHANNELS if channels is None else len(volumes) == len(channels)
    scan = _stack_channels(case, volumes, is_time=_has_time_axis(case, volumes[0], options, default=assume_time))
    return scan if channels is None else match_channels(scan, len(channels))


def match_channels(scan: Scan, expected_count: int) -> Scan:
    """Return `scan` with `expected_count` channels, repeating a greyscale raster image if three are expected.

    Raises:
        InputError: If the channel counts differ in any other way.
    """
    if (count := scan.array.shape[1]) == expected_count:
        return scan
    if (count, expected_count) == (1, 3) and not scan.grid.is_physical:
        return replace(scan, array=scan.array.repeat(3, axis=1))
    raise InputError(f"has {count} channels where {expected_count} are needed. Give every case the same channels.")


def has_hounsfield_range(values: np.ndarray) -> bool:
    """Return whether intensities resemble Hounsfield units: some air near -1000, and more soft tissue near 0.

    Example:
        >>> has_hounsfield_range(np.array([-1000, 40, 60])), has_hounsfield_range(np.array([0, 40, 900]))
        (True, False)
    """
    return bool(np.mean(np.abs(values + 950) < 100) > 0.005 and np.mean(np.abs(values) < 200) > 0.05)


def _read_channels(case: Case) -> list[Volume]:
    """Read each image file onto the grid of the first. An RGB image with equal channels becomes greyscale."""
    if not (paths := list(case.images.values())):
        raise InputError("has no image. Give its path in an 'image' column.")
    volumes = [read_image(case, path) for path in paths]
    grid = volumes[0].grid
    for index, (path, volume) in enumerate(zip(paths, volumes, strict=True)):
        array = volume.array
        if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
            count = np.count_nonzero(~np.isfinite(array))
            raise InputError(f"{path}: {count} voxels are NaN or infinite. Replace them, or remove the case.")
        if volume.layers == "colour" and (array == array[0]).all():
            array = array[:1]
        if (aligned := reindex_to_grid(array, volume.grid, grid)) is None or aligned.size != array.size:
            raise InputError(f"{path}: is on another grid ({volume.grid}) than {paths[0]} ({grid}). Resample it.")
        volumes[index] = replace(volume, array=aligned)
    return volumes


def _has_time_axis(case: Case, volume: Volume, options: ReadOptions, *, default: bool) -> bool:
    """Return whether the layers of `volume` are time frames; `default` if neither the user nor the file specifies."""
    if case.frame or (options.fourth_axis != "auto" and volume.layers != "colour"):
        return bool(case.frame) or options.fourth_axis == "time"
    return default if volume.layers == "unknown" else volume.layers == "time"


def _stack_channels(case: Case, volumes: list[Volume], *, is_time: bool) -> Scan:
    arrays = [volume.array[:, None] if is_time else volume.array[None] for volume in volumes]
    if len(set(frame_counts := [len(array) for array in arrays])) > 1:
        raise InputError(f"its channels have {frame_counts} time frames. Give each channel the same number.")
    array = arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=1)
    if case.frame and case.frame > len(array):
        raise InputError(f"its 'frame' is {case.frame}, but its image has {len(array)} frames. Frames count from 1.")
    return Scan(array[case.frame - 1 : case.frame] if case.frame else array, volumes[0])
