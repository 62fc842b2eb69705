"""Dispatch to a reader or writer by file name. Each library is imported on use, as most runs need only one."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from stocot_seg.core.errors import InputError
from stocot_seg.io.volume import SegmentStyle, Volume

_NIFTI_SUFFIXES = (".nii.gz", ".nii")
_ITK_SUFFIXES = (".seg.nrrd", ".nrrd", ".nhdr", ".mha", ".mhd")
_TIFF_SUFFIXES = (".tif", ".tiff")
SUFFIXES = (*_NIFTI_SUFFIXES, *_ITK_SUFFIXES, *_TIFF_SUFFIXES, ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".dcm")
"""The suffixes of images and masks. A compound suffix precedes the suffix in which it ends."""
MaskFormat = Literal["same", "nifti", "seg.nrrd", "dicom-seg"]


def split_suffix(name: str) -> tuple[str, str]:
    """Split a file name into its stem and its lower-case suffix, which is empty unless it is one of `SUFFIXES`.

    Example:
        >>> split_suffix("Case.1.NII.GZ")
        ('Case.1', '.nii.gz')
    """
    suffix = next((suffix for suffix in SUFFIXES if name.lower().endswith(suffix)), "")
    return name[: len(name) - len(suffix)], suffix


def get_sample_stem(name: str) -> str:
    """Return a file name without its suffix, including those of the arrays and signals that classification reads."""
    return re.sub(r"\.(npy|npz|hea|dat)$", "", split_suffix(name)[0], flags=re.IGNORECASE)


def is_dicom_file(path: Path) -> bool:
    """Return whether a file has the DICOM signature. Many DICOM files have no suffix, or a misleading one."""
    if not path.is_file() or split_suffix(path.name)[1] not in ("", ".dcm"):
        return False
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def read_volume(
    path: Path, *, series: str | None = None, referenced_series: str | None = None, is_mask: bool = False
) -> Volume:
    """Read an image or a label map in any supported format.

    Args:
        path: A file, or a directory with a DICOM series.
        series: The UID or number of the DICOM series to read.
        referenced_series: The UID that a segmentation references. It selects among several series if `series` is None.
        is_mask: Whether a raster file holds labels, so that its palette indices are kept.

    Raises:
        InputError: If the file is missing, damaged or in an unsupported format.
    """
    suffix = split_suffix(path.name)[1]
    if not path.exists():
        raise InputError(f"{path}: there is no such file. Paths in a manifest are relative to the manifest.")
    if path.is_dir() or suffix == ".dcm" or is_dicom_file(path):
        from stocot_seg.io.dicom.series import read_dicom

        return read_dicom(path, series=series, referenced_series=referenced_series)
    if suffix in _NIFTI_SUFFIXES:
        from stocot_seg.io.nifti import read_nifti

        return read_nifti(path)
    if suffix in _ITK_SUFFIXES:
        from stocot_seg.io.itk import read_itk

        return read_itk(path)
    if suffix:
        from stocot_seg.io.raster import read_raster, read_tiff

        return read_tiff(path) if suffix in _TIFF_SUFFIXES else read_raster(path, is_mask=is_mask)
    raise InputError(f"{path}: is not DICOM, and does not end in one of {', '.join(SUFFIXES)}. Convert it to NIfTI.")


def write_volume(path: Path, volume: Volume, segments: Sequence[SegmentStyle] = ()) -> None:
    """Write a volume in the format of the suffix of `path`, creating its directory if necessary.

    Args:
        path: The file to write.
        volume: The image or label map.
        segments: The (value, name, colour) of each label. `.seg.nrrd` and `.dcm` need them; other formats ignore them.

    Raises:
        InputError: If the format cannot hold the volume.
    """
    suffix = split_suffix(path.name)[1]
    path.parent.mkdir(parents=True, exist_ok=True)
    if suffix in _NIFTI_SUFFIXES:
        from stocot_seg.io.nifti import write_nifti

        write_nifti(path, volume)
    elif suffix in _ITK_SUFFIXES:
        from stocot_seg.io.itk import write_itk

        if suffix == ".seg.nrrd" and len(volume.array) > 1:
            raise InputError(f"{path.name}: a .seg.nrrd cannot hold time frames. Use --format nifti.")
        write_itk(path, volume, segments if suffix == ".seg.nrrd" else ())
    elif suffix == ".dcm":
        from stocot_seg.io.dicom.write import write_seg

        write_seg(path, volume, segments)
    else:
        from stocot_seg.io.raster import write_raster

        write_raster(path, volume)


def list_directory(directory: Path) -> list[Path]:
    """Return a directory's entries in sorted order, without the hidden ones that macOS and sync tools add."""
    return sorted(entry for entry in directory.iterdir() if not entry.name.startswith((".", "__MACOSX")))


def index_files_by_stem(directory: Path, *, include_directories: bool = False) -> dict[str, Path]:
    """Map the stem of each image or mask in a directory to its path.

    Args:
        directory: The directory to list, not recursively.
        include_directories: Whether to include subdirectories, which can hold DICOM series.

    Raises:
        InputError: If two entries have the same stem.
    """
    paths: dict[str, Path] = {}
    for entry in list_directory(directory):
        stem, suffix = (entry.name, "") if entry.is_dir() else split_suffix(entry.name)
        is_scan = include_directories if entry.is_dir() else suffix or is_dicom_file(entry)
        if is_scan and paths.setdefault(stem, entry) != entry:
            raise InputError(f"{directory}: {paths[stem].name} and {entry.name} are both case '{stem}'. Keep one.")
    return paths
