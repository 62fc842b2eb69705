"""Assembly of DICOM images (a series, a multi-frame file or a cine) into one volume."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.misc import is_dicom
from pydicom.pixels import apply_color_lut, apply_modality_lut

from stocot_seg.core.arrays import FloatArray
from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.core.geometry import Grid
from stocot_seg.io.dicom.files import Frame, decode_pixels, get_path, is_image, list_frames, open_dicom
from stocot_seg.io.volume import LayerKind, Volume, check_size

_PLANE_TOLERANCE_MM = 0.01
"""Frames within this distance along the normal are in the same plane."""
_SPACING_TOLERANCE_SLICES = 0.1
"""The maximum distance of a slice from its position under an even spacing."""


@dataclass(frozen=True, eq=False)
class SeriesHeader:
    """The header of a volume that was read from DICOM.

    Attributes:
        slices: The source of each slice at the first time frame, which a written segmentation references.
    """

    slices: Sequence[Frame]


def read_dicom(path: Path, *, series: str | None = None, referenced_series: str | None = None) -> Volume:
    """Read a DICOM image as float32 values in the modality's unit, with slices sorted by position.

    Args:
        path: A file, or a directory that is searched recursively for DICOM files of any name.
        series: The UID or number of the series to read.
        referenced_series: The UID that a segmentation references. It selects among several series if `series` is None.

    Raises:
        InputError: If no single series matches, or if its frames do not form an evenly spaced stack.
    """
    with wrap_read_errors(path, "DICOM"):
        paths = tuple(filter(Path.is_file, sorted(path.rglob("*")))) if path.is_dir() else ()
        if series and paths:
            paths = _index_paths_by_series(paths, path.stat().st_mtime_ns).get(series, paths)
        files_by_series = _open_series(filter(is_dicom, paths) if path.is_dir() else [path])
        selector = series or (referenced_series if len(files_by_series) > 1 else None)
        return _assemble_volume(path, _select_series(path, files_by_series, selector))


@lru_cache(maxsize=4)
def _index_paths_by_series(paths: tuple[Path, ...], modified_ns: int) -> dict[str, tuple[Path, ...]]:
    """Cached, so that a directory that many cases share is parsed once. `modified_ns` invalidates the cache."""
    return {uid: tuple(sorted(map(get_path, files))) for uid, files in _open_series(filter(is_dicom, paths)).items()}


def _open_series(paths: Iterable[Path]) -> dict[str, list[Dataset]]:
    """Open image files and group them by series UID, without duplicates or a localiser within a series."""
    series: dict[str, dict[str, Dataset]] = defaultdict(dict)
    for file in filter(is_image, map(open_dicom, paths)):
        series[str(file.get("SeriesInstanceUID"))].setdefault(file.get("SOPInstanceUID") or str(file.filename), file)
    return {
        uid: [file for file in files.values() if "LOCALIZER" not in (file.get("ImageType") or ())] or [*files.values()]
        for uid, files in series.items()
    }


def _select_series(path: Path, series: dict[str, list[Dataset]], selector: str | None) -> list[Dataset]:
    """Return the files of the one series whose UID or number is `selector`. None matches every series."""
    if not series:
        raise InputError(f"{path}: holds no DICOM image. Give an image file or the directory of a series.")
    matches = [files for uid, files in series.items() if selector in (None, uid, str(files[0].get("SeriesNumber")))]
    if len(matches) == 1:
        return matches[0]
    summary = "; ".join(
        f"number {files[0].get('SeriesNumber')}, {files[0].get('Modality')}, {len(files)} files, UID {uid}"
        for uid, files in series.items()
    )
    if matches:
        raise InputError(f"{path}: holds {len(matches)} series ({summary}). Name one in a manifest's 'series' column.")
    raise InputError(f"{path}: does not hold series {selector}, only: {summary}. Give the directory of that series.")


def _assemble_volume(path: Path, files: list[Dataset]) -> Volume:
    files = sorted(files, key=lambda file: int(file.get("InstanceNumber") or 0))
    first = files[0]
    if any((file.Rows, file.Columns) != (first.Rows, first.Columns) for file in files):
        raise InputError(f"{path}: the images of the series differ in size. Keep one stack per directory.")
    planes, grid = _stack_frames(path, [frame for file in files for frame in list_frames(file)])
    time_count = len(planes[0])
    channel_count = 3 if first.PhotometricInterpretation == "PALETTE COLOR" else first.get("SamplesPerPixel", 1)
    if time_count > 1 and channel_count > 1:
        raise InputError(f"{path}: colour video is not supported. Export its frames as 2D images.")
    check_size(path, (time_count * channel_count, *grid.shape))
    array = np.empty((time_count * channel_count, *grid.shape[::-1]), np.float32)
    indices = {(id(frame.file), frame.index): (t, k) for k, plane in enumerate(planes) for t, frame in enumerate(plane)}

    def decode_file(file: Dataset) -> None:
        for index, pixels in enumerate(decode_pixels(file)):
            t, k = indices[id(file), index]
            _rescale_pixels(Frame(file, index), pixels, out=array[t * channel_count : (t + 1) * channel_count, k])
        del file.PixelData

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:  # JPEG decompression releases the GIL
        list((pool.map if "JPEG" in first.file_meta.TransferSyntaxUID.name else map)(decode_file, files))
    layers: LayerKind = "time" if time_count > 1 else "colour" if channel_count == 3 else "channels"
    header = SeriesHeader([plane[0] for plane in planes])
    return Volume(array.transpose(0, 3, 2, 1), grid, ".nii.gz", layers, str(first.get("Modality", "")), header)


def _rescale_pixels(frame: Frame, pixels: np.ndarray, out: np.ndarray) -> None:
    """Convert stored (row, column, sample) values to real (channel, row, column) ones, in which brighter is higher."""
    file = frame.file
    if file.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels[..., 0], file)[..., :3]
    if "ModalityLUTSequence" in file:
        pixels = apply_modality_lut(pixels, file)
    slope = frame.get_number("PixelValueTransformationSequence", "RescaleSlope", default=1)
    intercept = frame.get_number("PixelValueTransformationSequence", "RescaleIntercept")
    if file.PhotometricInterpretation == "MONOCHROME1":
        min_plus_max = -1 if file.PixelRepresentation else 2**file.BitsStored - 1
        slope, intercept = -slope, intercept + slope * min_plus_max
    np.multiply(pixels.transpose(2, 0, 1), np.float32(slope), out=out, casting="unsafe")
    out += np.float32(intercept)


def _stack_frames(path: Path, frames: list[Frame]) -> tuple[list[list[Frame]], Grid]:
    """Sort frames into planes along the normal, and within a plane by time; return the planes and their grid.

    Frames without positions must be of one file. They are time frames if it has frame times, and otherwise slices.
    """
    grid, file = frames[0].create_grid(), frames[0].file
    lps_positions = [frame.position for frame in frames]
    if any(position is None for position in lps_positions):
        if frames[-1].file is not file:
            raise InputError(f"{path}: its files have no ImagePositionPatient to stack them by. List each as a case.")
        planes = [frames] if "FrameTime" in file or "FrameTimeVector" in file else [[frame] for frame in frames]
        return planes, replace(grid, shape=(*grid.shape[:2], len(planes)))
    if np.ptp(np.array([frame.orientation for frame in frames], dtype=np.float64), axis=0).max() > 1e-3:
        raise InputError(f"{path}: the slices of the series are not parallel. Keep one stack per directory.")
    positions = np.array(lps_positions) * (-1, -1, 1)
    depths = positions @ (grid.affine[:3, 2] / grid.spacing_mm[2])
    order = np.argsort(depths, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(depths[order]) > _PLANE_TOLERANCE_MM) + 1)
    planes = [_sort_by_time(path, [frames[index] for index in sorted(group)]) for group in groups]
    if len(sizes := set(map(len, planes))) > 1:
        raise InputError(f"{path}: its slices have {min(sizes)} to {max(sizes)} time frames. Add the missing files.")
    origins = positions[[group[0] for group in groups]]
    affine = grid.affine.copy()
    affine[:3, 3] = origins[0]
    if len(origins) > 1:
        affine[:3, 2] = _compute_slice_step(path, origins, planes)
    return planes, Grid((*grid.shape[:2], len(planes)), affine, grid.is_physical)


def _sort_by_time(path: Path, plane: list[Frame]) -> list[Frame]:
    if len(plane) == 1:
        return plane
    if len({frame.time_key for frame in plane}) < len(plane):
        raise InputError(
            f"{path}: {get_path(plane[0].file).name} and {get_path(plane[1].file).name} lie at one position, and no "
            "trigger time or temporal position orders the images there. Keep one echo or acquisition per directory."
        )
    return sorted(plane, key=lambda frame: frame.time_key)


def _compute_slice_step(path: Path, origins: FloatArray, planes: list[list[Frame]]) -> FloatArray:
    """Return the vector from one of the (plane, 3) `origins` to the next, or raise if they are not evenly spaced."""
    step = (origins[-1] - origins[0]) / (len(origins) - 1)
    deviations = np.linalg.norm(origins - origins[0] - np.arange(len(origins))[:, None] * step, axis=1)
    if deviations.max() > _SPACING_TOLERANCE_SLICES * np.linalg.norm(step):
        gaps = np.linalg.norm(np.diff(origins, axis=0), axis=1)
        median_gap = np.quantile(gaps, 0.5, method="lower")
        index = int(np.abs(gaps - median_gap).argmax())
        before, after = (get_path(plane[0].file).name for plane in planes[index : index + 2])
        raise InputError(
            f"{path}: there is a gap of {gaps[index]:.4g} mm between {before} and {after}, where the other slices are "
            f"{median_gap:.4g} mm apart. Add the missing slice, or resample the scan to an even spacing."
        )
    return np.asarray(step)
