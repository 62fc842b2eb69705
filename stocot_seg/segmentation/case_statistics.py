"""Computes the statistics that are kept in memory after a segmentation case has been read."""

import hashlib
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stocot_seg.core.errors import InputError
from stocot_seg.core.geometry import MIN_SLICES_3D, get_fine_axes, get_upright_orientation
from stocot_seg.datasets.case import Case, Dataset, normalise_name
from stocot_seg.datasets.labels import MaskContents
from stocot_seg.datasets.masks import Mask
from stocot_seg.datasets.scans import has_hounsfield_range, read_labelled_scan, read_unlabelled_scan

_SAMPLE_VOXELS = 1e6
"""The approximate size of the strided sample, which is enough to distinguish scans and to estimate percentiles."""


@dataclass(frozen=True)
class CaseStatistics:
    """A summary of one case. Image statistics describe its first labelled frame, on upright axes.

    Attributes:
        shape: The (slice, down, right) size in voxels.
        spacing_mm: The (slice, down, right) voxel size.
        is_physical: Whether the file has a physical geometry.
        channels: The number of channels.
        frames: The number of labelled time frames.
        colour: Whether the channels are red, green and blue.
        is_ct: Per channel, whether it is declared as CT or, if undeclared, resembles Hounsfield units.
        labelled_range: Per channel, the 0.5th and 99.5th percentile of the labelled voxels. None if no channel is CT
            or no sampled voxel is labelled.
        thickness: Per structure, the mean run length in voxels along the axis where it is shortest.
        contents: The label values of the mask.
        digest: A SHA-256 hash of the sampled intensities, which identifies duplicate scans.
        mask_checksum: A CRC-32 of all mask values.
        dicom_patient: The DICOM PatientID, or ''.
    """

    shape: tuple[int, ...]
    spacing_mm: tuple[float, ...]
    is_physical: bool
    channels: int
    frames: int
    colour: bool
    is_ct: tuple[bool, ...]
    labelled_range: tuple[tuple[float, float], ...] | None
    thickness: Mapping[str, float]
    contents: MaskContents
    digest: bytes
    mask_checksum: int
    dicom_patient: str


def read_case_statistics(case: Case, dataset: Dataset) -> CaseStatistics:
    """Read a case and summarise it.

    Args:
        case: The case to read. A test case may lack a mask, as in a challenge, and then counts as all background.
        dataset: Provides the read options and the declared modalities.

    Returns:
        The statistics of the case.

    Raises:
        InputError: If the case is unreadable, has no labelled time frame, or has a constant image.
    """
    if case.labels or case.split != "test":
        scan, mask = read_labelled_scan(case, dataset.options)
    else:
        scan = read_unlabelled_scan(case, dataset.options, None)
        mask = Mask(np.zeros((1, *scan.grid.shape), np.uint8))
    if not (frames := mask.labelled_frames):
        raise InputError("its mask has no labelled time frame. Remove the case.")
    orientation = get_upright_orientation(scan.grid)
    image, values = orientation.apply(scan.array[frames[0]]), orientation.apply(mask.values[frames[0]])
    spacing_mm = tuple(scan.grid.spacing_mm[list(orientation.order)].tolist())
    if image.min() == image.max():
        raise InputError(f"its image is {image.min()} everywhere. Export it again, or remove the case.")
    stride = max(1, round((image[0].size / _SAMPLE_VOXELS) ** (1 / 3)))
    sample = np.ascontiguousarray(image[:, ::stride, ::stride, ::stride], np.float32)
    modalities = dataset.modalities if len(dataset.modalities) == len(image) else [scan.source.modality] * len(image)
    channels = zip(modalities, sample, strict=True)
    is_ct = tuple(name.upper() == "CT" if name else has_hounsfield_range(channel) for name, channel in channels)
    labelled = sample[:, values[::stride, ::stride, ::stride] != 0] if any(is_ct) else sample[:, :0]
    ranges = tuple(map(tuple, np.percentile(labelled, [0.5, 99.5], axis=1).T.tolist())) if labelled.size else None
    return CaseStatistics(
        shape=image.shape[1:],
        spacing_mm=spacing_mm,
        is_physical=scan.grid.is_physical,
        channels=len(image),
        frames=len(frames),
        colour=scan.source.layers == "colour" and len(image) == 3,
        is_ct=is_ct,
        labelled_range=ranges,
        thickness=_measure_thickness(values, get_fine_axes(values.shape, spacing_mm), stride, mask),
        contents=MaskContents.from_mask(mask),
        digest=hashlib.sha256(sample.data).digest(),
        mask_checksum=zlib.crc32(mask.values.ravel(order="F").data),
        dicom_patient=scan.dicom_patient,
    )


def _measure_thickness(values: np.ndarray, axes: list[int], stride: int, mask: Mask) -> dict[str, float]:
    """Return each structure's mean run length in voxels, minimised over `axes`, sampling every `stride`-th line."""
    thickness: dict[str, float] = {}
    for axis in (axis for axis in axes if values.shape[axis] >= MIN_SLICES_3D):
        lines = np.moveaxis(values, axis, -1)[::stride, ::stride]
        is_foreground, is_run_start = lines != 0, np.diff(lines, prepend=lines.dtype.type(0)) != 0
        label_values, voxel_counts = np.unique(lines[is_foreground], return_counts=True)
        _, run_counts = np.unique(lines[is_foreground & is_run_start], return_counts=True)
        for value, length in zip(label_values.tolist(), (voxel_counts / run_counts).tolist(), strict=True):
            name = normalise_name(mask.segments[value][0]) if mask.segments else str(value)
            thickness[name] = min(length, thickness.get(name, length))
    return thickness
