"""Reads the label files of a case, in any format, into an integer array on the image's grid."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stocot_seg.core.errors import InputError
from stocot_seg.core.geometry import Grid, reindex_to_grid, resample_labels
from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.case import Case, normalise_name
from stocot_seg.datasets.layouts.sunnybrook import CONTOUR_PATTERN, ENCLOSING_STRUCTURES, read_contour_segments
from stocot_seg.io.formats import index_files_by_stem, is_dicom_file, read_volume, split_suffix
from stocot_seg.io.volume import Colour, Segment, Volume, cast_to_smallest_integer

type SegmentTable = dict[int, tuple[str, Colour | None]]
"""The name and colour of each structure, by label value."""
_MAX_ROUNDING_ERROR = 0.1
"""The maximum distance of a label from an integer, after a lossy round trip through floating point."""


@dataclass(frozen=True, eq=False)
class Mask:
    """The label values of one case, as the user stored them.

    Attributes:
        values: (frame, i, j, k) label values. Colours are packed as 0xRRGGBB.
        segments: The structures, in formats that name them. A structure that is not listed was not annotated.
        enclosing: Maps a structure to the one that includes it when it is not listed. The default is background.
        rgb: Whether `values` holds packed colours.
        palette: The colour table of a palette image.
    """

    values: NDArray[np.integer]
    segments: SegmentTable | None = None
    enclosing: Mapping[str, str] = field(default_factory=dict)
    rgb: bool = False
    palette: tuple[int, ...] | None = None

    @property
    def labelled_frames(self) -> list[int]:
        """The indices of the annotated time frames. In a cine, a constant frame was not annotated."""
        return [0] if len(self.values) == 1 else [index for index, frame in enumerate(self.values) if np.ptp(frame)]

    def select_frame(self, frame: int | None) -> Mask:
        """Keep only the time frame `frame`, counted from 1. Has no effect if it is None or there is only one frame."""
        return replace(self, values=self.values[frame - 1 : frame]) if frame and len(self.values) > 1 else self


def read_mask(case: Case, image: Volume, options: ReadOptions) -> Mask:
    """Read the labels of a case onto the grid of its image.

    Args:
        case: Its labels are a label map, binary masks per structure, a DICOM SEG or RTSTRUCT, or Sunnybrook contours.
        image: The image that the labels belong to.
        options: Which segments to read, and how to handle a mask on another grid.

    Returns:
        The mask, with all its time frames.

    Raises:
        InputError: If the labels are missing, unreadable, not integers, overlapping, or cannot be aligned.
    """
    if not case.labels:
        raise InputError("has no mask. Give its path in the 'label' column, or remove the case.")
    path, grid = case.labels.get(""), image.grid
    dicom_files = list(filter(is_dicom_file, path.iterdir())) if path and path.is_dir() else []
    if path is None or (path.is_dir() and not dicom_files):
        files = index_files_by_stem(path) if path else case.labels
        return _merge_segments(path or min(files.values()).parent, _read_binary_masks(files, options), grid, options)
    path = dicom_files[0] if len(dicom_files) == 1 else path
    if CONTOUR_PATTERN.fullmatch(path.name) and path.exists():
        mask = _merge_segments(path, read_contour_segments(path, grid), grid, options)
        return replace(mask, enclosing=ENCLOSING_STRUCTURES)
    if is_dicom_file(path):
        from stocot_seg.io.dicom.files import SEGMENTATION_MODALITIES, open_dicom
        from stocot_seg.io.dicom.segments import read_segments

        if (file := open_dicom(path)).get("Modality") in SEGMENTATION_MODALITIES:
            return _merge_segments(path, read_segments(file, image, partial(_is_selected, options)), grid, options)
    return convert_volume_to_mask(path, read_volume(path, is_mask=True), grid, options)


def convert_volume_to_mask(path: Path, volume: Volume, grid: Grid, options: ReadOptions) -> Mask:
    """Interpret a volume as a mask.

    Args:
        path: The file that `volume` was read from.
        volume: A label map, a colour image, or a 3D Slicer segmentation.
        grid: The grid of the result.
        options: Which segments to read, and how to handle a volume on another grid.

    Returns:
        The mask on `grid`.

    Raises:
        InputError: If the values are not labels, segments overlap, or the volume cannot be aligned.
    """
    if volume.suffix == ".nrrd":
        from stocot_seg.io.itk import read_slicer_segments

        if segments := read_slicer_segments(volume):
            return _merge_segments(path, segments, grid, options)
    values, rgb = _extract_label_values(path, volume)
    palette = tuple(volume.header) if isinstance(volume.header, list) else None
    return Mask(_align_to_grid(path, values, volume.grid, grid, options), rgb=rgb, palette=palette)


def _align_to_grid(path: Path, array: np.ndarray, source: Grid, target: Grid, options: ReadOptions) -> np.ndarray:
    """Move (frame, i, j, k) labels from `source` to `target`: losslessly if possible, else as `options.align` says."""
    if options.align == "voxel-order" and source.shape == target.shape:
        return array
    if (aligned := reindex_to_grid(array, source, target)) is not None:
        return aligned
    if options.align != "resample":
        raise InputError(
            f"{path}: is on another grid ({source}) than its image ({target}). If both headers are correct, use "
            "--align resample; if the mask's header is wrong but its voxels match one to one, use --align voxel-order."
        )
    if not (source.is_physical and target.is_physical):  # 2D images of any size cover the same field of view
        zoom = np.array(target.shape) / source.shape
        scaling = np.block([[np.diag(zoom), (zoom[:, None] - 1) / 2], [np.zeros(3), np.ones(1)]])
        source = Grid(source.shape, target.affine @ scaling)
    resampled = resample_labels(array, source, target)
    if array.any() and not resampled.any():
        raise InputError(f"{path}: lies entirely outside its image ({source}, against {target}). Check the pairing.")
    return resampled


def _extract_label_values(path: Path, volume: Volume) -> tuple[NDArray[np.integer], bool]:
    """Return (frame, i, j, k) integer labels, and whether they are packed colours."""
    array = volume.array
    if split_suffix(path.name)[1] in (".jpg", ".jpeg"):
        grey = array.max(axis=0, keepdims=True)
        foreground, is_coloured = grey[grey > 48], np.ptp(array, axis=0).max() > 64
        if is_coloured or np.count_nonzero(foreground < 208) > 0.2 * len(foreground):
            raise InputError(f"{path}: JPEG has blurred the label values; only black and white is supported. Use PNG.")
        return np.where(grey > 127, 255, 0).astype(np.uint8), False
    if array.dtype.kind == "f":
        rounded = np.rint(array)
        is_near_integer = np.abs(array - rounded) <= _MAX_ROUNDING_ERROR  # False for NaN.
        if not is_near_integer.all():
            raise InputError(
                f"{path}: holds the label {array[~is_near_integer][0]:.4g}, which is not an integer. "
                "Threshold probabilities, and resample masks with nearest-neighbour interpolation."
            )
        array = rounded
    if volume.layers == "colour" and (array != array[0]).any():
        red, green, blue = array.astype(np.int32)
        return (red << 16 | green << 8 | blue)[None], True
    return cast_to_smallest_integer(array[:1] if volume.layers == "colour" else array), False


def _is_selected(options: ReadOptions, name: str) -> bool:
    return not options.segments or normalise_name(name) in map(normalise_name, options.segments)


def _get_priority(options: ReadOptions, name: str) -> int:
    """Return the position of a selected segment in `options.segments`. The higher one takes overlapping voxels."""
    return list(map(normalise_name, options.segments)).index(normalise_name(name)) if options.segments else 0


def _read_binary_masks(files: Mapping[str, Path], options: ReadOptions) -> Iterator[Segment]:
    for name in sorted(filter(partial(_is_selected, options), files), key=partial(_get_priority, options)):
        volume = read_volume(path := files[name], is_mask=True)
        values, _ = _extract_label_values(path, volume)
        voxels = values != 0
        if len(values) > 1 or (voxels.any() and np.ptp(values[voxels])):
            raise InputError(f"{path}: is the binary mask of '{name}', but has several labels. List it under 'label'.")
        yield Segment(name, voxels[0], volume.grid)


def _merge_segments(path: Path, segments: Iterable[Segment], grid: Grid, options: ReadOptions) -> Mask:
    """Merge segments into one label map, one at a time, since a hundred CT-sized segments do not fit in memory."""
    values = np.zeros((1, *grid.shape), np.int32, order="F")
    table: SegmentTable = {}
    value_by_name: dict[str, int] = {}
    for segment in (segment for segment in segments if _is_selected(options, segment.name)):
        voxels = _align_to_grid(path, segment.voxels[None], segment.grid, grid, options)
        unused_value = segment.value if segment.value and segment.value not in table else max(table, default=0) + 1
        value = value_by_name.setdefault(normalise_name(segment.name), unused_value)
        table.setdefault(value, (segment.name, segment.colour))
        for other_value in set(np.unique(values[voxels]).tolist()) - {0, value}:
            if not options.segments:
                raise InputError(
                    f"{path}: the segments '{table[other_value][0]}' and '{segment.name}' overlap, but a voxel has "
                    "one label. Select segments with --segments; where those overlap, the later one takes precedence."
                )
            if _get_priority(options, table[other_value][0]) > _get_priority(options, segment.name):
                voxels = voxels & (values != other_value)
        values[voxels] = value
    return Mask(cast_to_smallest_integer(values), table)
