"""Raster formats, which have no geometry: PNG, JPEG, BMP, GIF and TIFF."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageOps

from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.core.geometry import Grid
from stocot_seg.io.volume import LayerKind, Volume, check_size


def read_raster(path: Path, *, is_mask: bool = False) -> Volume:
    """Read a 2D image, rotated by its EXIF orientation as viewers display it.

    Args:
        path: A PNG, JPEG, BMP or GIF file.
        is_mask: Whether to keep palette indices, with the palette as the volume's header, and to read transparent
            pixels as background. Otherwise palettes are converted to RGB, and the alpha channel is dropped.

    Raises:
        InputError: If the file cannot be decoded.
    """
    with wrap_read_errors(path, "a 2D image"), Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
        palette = image.getpalette() if image.mode == "P" and is_mask else None
        if palette is None and image.mode in ("P", "PA", "LA", "RGBA", "CMYK", "YCbCr"):
            image = _remove_alpha(image) if is_mask else image.convert("RGB")
        return _create_volume(np.atleast_3d(np.asarray(image)).T[..., None], ".png", palette)


def read_tiff(path: Path) -> Volume:
    """Read the first series of a TIFF file. Its pages are slices, unless the file declares them as channels.

    Raises:
        InputError: If the file cannot be decoded, is too large, or has more than one axis of pages.
    """
    with wrap_read_errors(path, "TIFF"), tifffile.TiffFile(path) as file:
        series = file.series[0]
        check_size(path, series.shape)
        array, axes = series.asarray(), series.axes
        if series.keyframe.photometric == tifffile.PHOTOMETRIC.RGB:
            array = np.take(array, range(3), axis=axes.index("S"))
    channel_axes = [index for index, axis in enumerate(axes) if axis in "CS"]
    page_axes = [index for index, axis in enumerate(axes) if axis not in "CSYX"]
    if len(page_axes) > 1:
        raise InputError(f"{path}: has the axes {axes}, of sizes {array.shape}. Save one stack of slices per file.")
    array = array.transpose(*channel_axes, axes.index("X"), axes.index("Y"), *page_axes)
    return _create_volume(array.reshape(-1, *(*array.shape[len(channel_axes) :], 1)[:3]), path.suffix.lower())


def write_raster(path: Path, volume: Volume) -> None:
    """Write a volume's first slice as PNG if `path` ends in ".png", and otherwise all its slices as TIFF.

    Raises:
        InputError: If a PNG would need values outside 0 to 65535.
    """
    pages = volume.array.T if volume.layers == "colour" else volume.array[0].T
    if path.suffix != ".png":
        photometric = "rgb" if volume.layers == "colour" else "minisblack"
        tifffile.imwrite(path, pages[0] if len(pages) == 1 else pages, photometric=photometric, compression="zlib")
        return
    low, high = pages.min(), pages.max()
    if low < 0 or high >= 2**16:
        raise InputError(f"{path}: PNG cannot hold the label values {low} to {high}. Use --format nifti.")
    image = Image.fromarray(pages[0].astype(np.uint8 if high < 256 else np.uint16))
    if isinstance(volume.header, list) and image.mode == "L":
        image.putpalette(volume.header)
    image.save(path)


def _remove_alpha(mask: Image.Image) -> Image.Image:
    """Make transparent pixels background. For a mask drawn in black on transparency, return its alpha channel."""
    rgba = mask.convert("RGBA")
    composite = Image.alpha_composite(Image.new("RGBA", mask.size, "black"), rgba).convert("RGB")
    alpha = rgba.getchannel("A")
    return alpha if composite.getbbox() is None and alpha.getextrema()[0] == 0 else composite


def _create_volume(array: np.ndarray, suffix: str, palette: list[int] | None = None) -> Volume:
    array = array.astype(np.uint8) if array.dtype == bool else array
    layers: LayerKind = "colour" if len(array) == 3 else "channels"
    return Volume(array, Grid.from_pixels(array.shape[1:]), suffix, layers, header=palette)
