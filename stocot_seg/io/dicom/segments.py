"""Reading of DICOM-SEG and RTSTRUCT files as named segments.

SEG frames are stacked here, not by highdicom, whose reader (0.28) rejects files that occur in practice: those of a
scan with gantry tilt or slightly uneven slice positions, even if highdicom wrote them; those whose
SpacingBetweenSlices holds the slice thickness; and those without a SegmentLabel, a segment category or a
FrameOfReferenceUID.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from pydicom import Dataset

from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.core.geometry import Grid
from stocot_seg.io.contours import fill_contours
from stocot_seg.io.dicom.files import Frame, decode_pixels, get_path, list_frames
from stocot_seg.io.dicom.series import SeriesHeader
from stocot_seg.io.volume import Segment, Volume, check_size


def get_referenced_series(file: Dataset) -> str | None:
    """Return the UID of the series on which a SEG or RTSTRUCT was drawn, or None if it references none."""
    with wrap_read_errors(get_path(file), "DICOM"):
        series = list(file.get("ReferencedSeriesSequence", ())) or [
            item
            for frame_of_reference in file.get("ReferencedFrameOfReferenceSequence", ())
            for study in frame_of_reference.get("RTReferencedStudySequence", ())
            for item in study.get("RTReferencedSeriesSequence", ())
        ]
        return str(series[0].SeriesInstanceUID) if series else None


def read_segments(file: Dataset, image: Volume | None, is_selected: Callable[[str], bool]) -> list[Segment]:
    """Read the segments of a SEG or RTSTRUCT.

    Args:
        file: The segmentation.
        image: The image on which it was drawn. An RTSTRUCT needs it; for a SEG it is optional.
        is_selected: Tells from a segment's name whether to read it.

    Returns:
        The segments in stored order: on the grid through a SEG's frames, or on that of `image` for an RTSTRUCT.
        Fractional segments are thresholded at half their maximum value.

    Raises:
        InputError: If the file is damaged or belongs to another scan, or if its frames or contours fit no grid.
    """
    path = get_path(file)
    with wrap_read_errors(path, "DICOM"):
        if image is not None and isinstance(image.header, SeriesHeader):
            _check_frame_of_reference(file, image.header.slices[0].file)
        if file.Modality == "SEG":
            return list(_read_seg(file, image, is_selected))
        if image is None:
            raise InputError(f"{path}: an RTSTRUCT has no grid of its own. List it in a manifest beside its image.")
        return list(_read_rtstruct(file, image.grid, is_selected))


def _check_frame_of_reference(file: Dataset, source: Dataset) -> None:
    """Raise unless a segmentation references the series of the image `source`, or shares its frame of reference."""
    referenced_uid, source_uid = get_referenced_series(file), source.get("SeriesInstanceUID")
    uids = {item.get("FrameOfReferenceUID") for item in (file, *file.get("ReferencedFrameOfReferenceSequence", ()))}
    if referenced_uid != source_uid and source.get("FrameOfReferenceUID") not in uids - {None}:
        raise InputError(
            f"{get_path(file)}: was drawn on series {referenced_uid}, but the image is series {source_uid}, in another "
            "frame of reference. Pair it with the series that it references."
        )


def _read_seg(file: Dataset, image: Volume | None, is_selected: Callable[[str], bool]) -> Iterator[Segment]:
    frames = list_frames(file)
    grid, slice_indices = _fit_seg_grid(file, frames, image)
    pixels = decode_pixels(file)[..., 0]
    is_label_map = file.SegmentationType == "LABELMAP"
    segment_numbers = [frame.get_number("SegmentIdentificationSequence", "ReferencedSegmentNumber") for frame in frames]
    if len(set(zip(slice_indices.tolist(), segment_numbers, strict=True))) < len(frames):
        raise InputError(
            f"{get_path(file)}: has several frames of one segment in one plane, as time frames, tiles or frames "
            "without a position do. Export one time frame, with whole slices in patient coordinates."
        )
    threshold = file.MaximumFractionalValue / 2 if file.SegmentationType == "FRACTIONAL" else 0.5
    for description in file.SegmentSequence:
        number = int(description.SegmentNumber)
        name = str(description.get("SegmentLabel") or f"segment {number}")
        if number in (0, file.get("PixelPaddingValue")) or not is_selected(name):
            continue
        voxels = np.zeros(grid.shape[::-1], bool)
        for plane, slice_index, segment_number in zip(pixels, slice_indices, segment_numbers, strict=True):
            if is_label_map or segment_number == number:
                voxels[slice_index] |= plane == number if is_label_map else plane >= threshold
        yield Segment(name, voxels.T, grid, number)


def _fit_seg_grid(file: Dataset, frames: list[Frame], image: Volume | None) -> tuple[Grid, np.ndarray]:
    """Return the grid through a SEG's frames, which omit empty slices, and the slice index of each frame on it."""
    if frames[0].position is None:
        return Grid.from_pixels((file.Columns, file.Rows, 1)), np.zeros(len(frames), np.intp)
    plane = frames[0].create_grid()
    positions = np.array([frame.position for frame in frames]) * (-1, -1, 1)
    normal = plane.affine[:3, 2] / plane.spacing_mm[2]
    depths = positions @ normal - (positions @ normal).min()
    min_gap = np.sort(np.diff(np.unique(depths.round(2))))[:1]  # empty for a single plane
    steps = [plane.spacing_mm[2], *min_gap]
    if image is not None:  # writers often store the slice thickness as the spacing, so try the image's spacing first
        steps.insert(0, np.abs(normal @ image.grid.affine[:3, :3]).max())
    step = next((step for step in steps if np.abs(depths / step - np.round(depths / step)).max() < 0.1), None)
    if step is None:
        raise InputError(f"{get_path(file)}: its frames are not evenly spaced. Export it on the grid of its image.")
    indices = np.round(depths / step).astype(np.intp)
    affine = plane.affine.copy()
    affine[:3, 3] = positions[indices.argmin()]
    affine[:3, 2] = (positions[indices.argmax()] - affine[:3, 3]) / indices.max() if indices.max() else normal * step
    grid = Grid((*plane.shape[:2], int(indices.max()) + 1), affine)
    check_size(get_path(file), grid.shape)
    if np.abs(grid.to_indices(positions)[:, :2]).max() > 0.1:
        raise InputError(f"{get_path(file)}: its frames do not lie above one another. Export it with whole slices.")
    return grid, indices


def _read_rtstruct(file: Dataset, grid: Grid, is_selected: Callable[[str], bool]) -> Iterator[Segment]:
    rois = {int(roi.ReferencedROINumber): roi for roi in file.get("ROIContourSequence", ())}
    for description in file.StructureSetROISequence:
        number = int(description.ROINumber)
        name, roi = str(description.get("ROIName") or f"segment {number}"), rois.get(number, Dataset())
        contours = [item for item in roi.get("ContourSequence", ()) if item.ContourGeometricType.startswith("CLOSED")]
        if not contours or not is_selected(name):  # points, lines and a template's undrawn structures are not masks
            continue
        polygons_by_plane: dict[tuple[int, int], list[np.ndarray]] = defaultdict(list)
        for contour in contours:
            points = grid.to_indices(np.array(contour.ContourData, np.float64).reshape(-1, 3) * (-1, -1, 1))
            axis = 2 - int(np.ptp(points, axis=0).round(1)[::-1].argmin())
            index = round(depth := points[:, axis].mean())
            if not 0 <= index < grid.shape[axis] or np.abs(points[:, axis] - index).max() > 0.25:
                raise InputError(
                    f"{get_path(file)}: a contour of '{name}' lies at slice {depth:.2f}, not on one of the image's "
                    f"{grid.shape[axis]} slices. Pair it with the whole series on which it was drawn."
                )
            polygons_by_plane[axis, index].append(np.delete(points, axis, axis=1))
        voxels = np.zeros(grid.shape, bool)
        for (axis, index), polygons in polygons_by_plane.items():
            plane = np.moveaxis(voxels, axis, 0)[index]
            plane |= fill_contours(polygons, plane.shape)
        red, green, blue = map(int, roi.get("ROIDisplayColor") or (255, 255, 255))
        yield Segment(name, voxels, grid, number, (red, green, blue))
