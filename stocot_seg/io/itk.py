"""NRRD and MetaImage through SimpleITK, with 3D Slicer's segment metadata."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk  # noqa: N813

from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.core.geometry import LPS_TO_RAS
from stocot_seg.io.volume import Segment, SegmentStyle, Volume, check_size, create_checked_grid


def read_itk(path: Path) -> Volume:
    """Read an NRRD or MetaImage file. The volume's header holds the file's axis count and its segment metadata.

    Raises:
        InputError: If the file is damaged or too large, or has both time frames and channels.
    """
    is_nrrd = path.suffix.lower() in (".nrrd", ".nhdr")
    with wrap_read_errors(path, "NRRD" if is_nrrd else "MetaImage"):
        reader: Any = sitk.ImageFileReader()
        reader.SetImageIO("NrrdImageIO" if is_nrrd else "MetaImageIO")
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
        check_size(path, (*reader.GetSize(), reader.GetNumberOfComponents()))
        image = reader.Execute()
    rank = image.GetDimension()
    if rank > 3 and image.GetNumberOfComponentsPerPixel() > 1:
        raise InputError(f"{path}: has both time frames and channels. Save one file per channel.")
    affine, spatial = np.eye(4), slice(min(rank, 3))
    affine[spatial, spatial] = (np.reshape(image.GetDirection(), (rank, rank)) * image.GetSpacing())[spatial, spatial]
    affine[spatial, 3] = image.GetOrigin()[spatial]
    grid = create_checked_grid(path, (*image.GetSize(), 1)[:3], LPS_TO_RAS @ affine)
    array = sitk.GetArrayFromImage(image)
    array = array.reshape(*grid.shape[::-1], -1).T if rank < 4 else array.transpose(0, 3, 2, 1)
    header = {"rank": rank} | {key: image.GetMetaData(key) for key in image.GetMetaDataKeys() if "Segment" in key}
    return Volume(array, grid, ".nrrd" if is_nrrd else ".mha", "time" if rank > 3 else "unknown", header=header)


def read_slicer_segments(volume: Volume) -> list[Segment]:
    """Return the named segments of a `.seg.nrrd` volume, or an empty list for any other volume."""
    header = volume.header if isinstance(volume.header, dict) else {}
    segments: list[Segment] = []
    while (prefix := f"Segment{len(segments)}_") + "Name" in header:
        # Files from Slicer versions without shared layers have neither key, and one layer per segment.
        value = int(header.get(prefix + "LabelValue", 1))
        layer = volume.array[int(header.get(prefix + "Layer", len(segments)))]
        red, green, blue = (round(255 * float(level)) for level in header.get(prefix + "Color", "1 1 1").split())
        segments.append(Segment(header[prefix + "Name"], layer == value, volume.grid, value, (red, green, blue)))
    return segments


def write_itk(path: Path, volume: Volume, segments: Sequence[SegmentStyle] = ()) -> None:
    """Write a compressed NRRD or MetaImage file; with `segments`, as a segmentation whose names Slicer shows."""
    is_2d = isinstance(volume.header, dict) and volume.header["rank"] == 2 and not segments
    rank = 2 if is_2d else 3
    affine, spacing = LPS_TO_RAS @ volume.grid.affine, volume.grid.spacing_mm
    layers: list[Any] = [sitk.GetImageFromArray((layer[..., 0] if is_2d else layer).T) for layer in volume.array]
    for layer in layers:
        layer.SetSpacing(spacing[:rank].tolist())
        layer.SetOrigin(affine[:rank, 3].tolist())
        layer.SetDirection((affine[:3, :3] / spacing)[:rank, :rank].ravel().tolist())
    join_layers: Any = sitk.JoinSeries if volume.layers == "time" and not is_2d else sitk.Compose
    image = layers[0] if len(layers) == 1 else join_layers(layers)
    extent = " ".join(f"0 {size - 1}" for size in volume.grid.shape)
    for index, (value, name, colour) in enumerate(segments):
        fields = {"ID": f"Segment_{value}", "Name": " ".join(name.split()), "LabelValue": value, "Layer": 0}
        fields |= {"Extent": extent, "Color": " ".join(f"{level / 255:.6g}" for level in colour)}
        for key, field in fields.items():
            image.SetMetaData(f"Segment{index}_{key}", str(field))
    sitk.WriteImage(image, str(path), useCompression=True)
