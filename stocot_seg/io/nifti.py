"""NIfTI, through nibabel only: other readers choose a different affine, or reject a sheared one."""

import math
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.io.volume import LayerKind, Volume, check_size, create_checked_grid

_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
_MAX_GZIP_RATIO = 1032
_SFORM_FIELDS = ("sform_code", "srow_x", "srow_y", "srow_z")
_QFORM_FIELDS = ("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z")


def read_nifti(path: Path) -> Volume:
    """Read a NIfTI-1 or NIfTI-2 file, with its geometry converted to millimetres.

    Raises:
        InputError: If the file is damaged, truncated or too large, or has complex values or more than four axes.
    """
    is_compressed = path.name.lower().endswith(".gz")
    with wrap_read_errors(path, "NIfTI"):
        image: Any = nib.load(path, mmap=False)
        check_size(path, image.shape)
        byte_count = math.prod(image.shape) * image.get_data_dtype().itemsize
        if byte_count > path.stat().st_size * (_MAX_GZIP_RATIO if is_compressed else 1):
            raise InputError(f"{path}: its header gives {byte_count:,} bytes, more than the file holds. Copy it again.")
        array = np.asarray(image.dataobj)
        affine = np.diag([*[_MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)] * 3, 1.0]) @ image.affine
    extra_axis_count = sum(size > 1 for size in image.shape[3:])
    if extra_axis_count > 1 or array.dtype.kind == "c":
        raise InputError(f"{path}: holds {array.dtype} of shape {image.shape}. Save real numbers on at most four axes.")
    grid = create_checked_grid(path, (*image.shape, 1, 1)[:3], affine)
    layers: LayerKind = "unknown" if image.ndim == 4 and extra_axis_count else "channels"
    if array.dtype.names:
        array, layers = structured_to_unstructured(array)[..., :3], "colour"
    array = np.moveaxis(array.reshape(*grid.shape, -1, order="F"), -1, 0)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return Volume(array, grid, ".nii.gz" if is_compressed else ".nii", layers, header=image.header)


def write_nifti(path: Path, volume: Volume) -> None:
    """Write a NIfTI file with the source header's qform and sform, but not its free text, which can name a patient."""
    array = np.moveaxis(volume.array, 0, -1)
    header = volume.header if isinstance(volume.header, nib.Nifti1Header) else None
    if array.shape[-1] == 1:
        array = array[..., 0, 0] if header is not None and header["dim"][0] == 2 else array[..., 0]
    elif volume.layers in ("channels", "colour"):
        array = array[..., None, :]  # the standard reserves the fourth axis for time
    image_class = nib.Nifti2Image if isinstance(header, nib.Nifti2Header) else nib.Nifti1Image
    image: Any = image_class(array, volume.grid.affine if header is None else None, dtype=array.dtype)
    if header is None:
        image.set_qform(volume.grid.affine, "scanner")
        image.set_sform(volume.grid.affine, "scanner")
        image.header.set_xyzt_units("mm" if volume.grid.is_physical else "unknown")
    else:
        for field in ("pixdim", "xyzt_units", "toffset", *_SFORM_FIELDS, *_QFORM_FIELDS):
            image.header[field] = header[field]
    nib.save(image, path)
