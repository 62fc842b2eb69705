"""Encoding of a segmentation case for the review page, as sprite sheets: images with the slices side by side."""

import base64
import io
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stocot_seg.core.arrays import IGNORE_INDEX, LabelMap
from stocot_seg.core.geometry import get_bounding_box

VIEW_SIZES = [(48, 384), (24, 320), (12, 256), (5, 256), (3, 192), (1, 192), (1, 128), (1, 64)]
"""(slice count, longer side in pixels), in descending order. A view has the first size that fits its byte budget."""


@dataclass(frozen=True)
class UprightCase:
    """A case in display orientation, with the spatial axes (slice, down, right).

    Attributes:
        image: The (channel, slice, down, right) intensities.
        given: The label map that was audited.
        proposed: The corrected label map.
        kept: For each voxel, the probability that its given label is selected, from 0 to 255.
        spacing: The voxel spacing along the spatial axes.
        numbers: The index of each slice in the source file.
        edge_letters: The anatomical letters of the top, right, bottom and left edges; '' without geometry.
        window: The (low, high) intensity window; None to derive it from percentiles.
    """

    image: np.ndarray
    given: LabelMap
    proposed: LabelMap
    kept: NDArray[np.uint8]
    spacing: tuple[float, ...]
    numbers: NDArray[np.intp]
    edge_letters: str
    window: tuple[float, float] | None


def encode_mask_view(case: UprightCase, focus: tuple[float, ...] | None, budget_bytes: int) -> dict[str, Any]:
    """Encode slices through the structures, cropped with a margin, as the JSON data that `masks.js` displays.

    Args:
        case: The image and its masks.
        focus: A (slice, down, right) position whose slice is shown first; None for the slice with most foreground.
        budget_bytes: The limit on the size of both sprite sheets together. The smallest view may exceed it.

    Returns:
        The keys of `encode_image`, and: `masks`, a PNG sprite sheet whose channels are `given`, `proposed` and the
        four high bits of `kept`; the (right, down) `spacing`; the `numbers` of the encoded slices; `sides`; `start`,
        the index of the tile to show first; and `structures`, their (start, stop) rows and columns within the crop.
    """
    foreground = ((case.given != 0) & (case.given != IGNORE_INDEX)) | (case.proposed != case.given)
    box = get_bounding_box(foreground) if foreground.any() else tuple(slice(0, size) for size in foreground.shape)
    focus_index = round(focus[0]) if focus else int(foreground.sum(axis=(1, 2)).argmax())
    for slice_count, max_side in VIEW_SIZES:
        indices = _select_slices(box[0], focus_index, slice_count, len(foreground))
        crop_size = max(max_side, 3 * max(extent.stop - extent.start for extent in box[1:]) // 2)
        crop = {axis: _centre_crop(box[axis], crop_size, foreground.shape[axis]) for axis in (1, 2)}
        view = encode_image(case.image[..., crop[1], crop[2]][:, indices], case.window, max_side)
        masks = np.stack([mask[indices, crop[1], crop[2]] for mask in (case.given, case.proposed, case.kept & 0xF0)])
        view["masks"] = _encode_sprite_sheet(masks, view["tile"], Image.Resampling.NEAREST, "png")
        if len(view["image"]) + len(view["masks"]) <= budget_bytes:
            break
    return view | {
        "spacing": (case.spacing[2], case.spacing[1]),
        "numbers": case.numbers[indices].tolist(),
        "sides": case.edge_letters,
        "start": indices.index(focus_index),
        "structures": [(box[axis].start - crop[axis].start, box[axis].stop - crop[axis].start) for axis in (1, 2)],
    }


def _select_slices(extent: slice, focus: int, max_count: int, depth: int) -> list[int]:
    """Return evenly spaced slice indices that include `focus`, and span `extent` with a margin of two slices."""
    low, high = min(max(extent.start - 2, 0), focus), max(min(extent.stop + 2, depth), focus + 1)
    stride = math.ceil((high - low) / max_count)
    return list(range(low + (focus - low) % stride, high, stride))


def _centre_crop(extent: slice, size: int, axis_length: int) -> slice:
    """Return a range of up to `size` voxels, centred on `extent` as far as the bounds of the axis allow."""
    start = min(max((extent.start + extent.stop - size) // 2, 0), max(axis_length - size, 0))
    return slice(start, min(start + size, axis_length))


def encode_image(image: np.ndarray, window: tuple[float, float] | None, max_side: int) -> dict[str, Any]:
    """Encode the slices of an image as a JPEG sprite sheet.

    Args:
        image: (channel, slice, down, right) intensities. Three channels are encoded as RGB; otherwise the first is
            encoded as greyscale.
        window: The intensities that map to black and white; None for the percentiles 0.5 and 99.7.
        max_side: Larger slices are downscaled to this many pixels along their longer side.

    Returns:
        `image`, a data URL; `tile`, the (width, height) of a slice in the sheet; and `size`, that before downscaling.
    """
    image = image[: 3 if len(image) == 3 else 1].astype(np.float32)
    low, high = window or np.percentile(image, [0.5, 99.7])
    pixels = (255 * ((image - low) / max(high - low, 1e-9)).clip(0, 1)).astype(np.uint8)
    height, width = image.shape[2:]
    scale = min(1.0, max_side / max(height, width))
    tile = (max(1, round(width * scale)), max(1, round(height * scale)))
    sheet = _encode_sprite_sheet(pixels, tile, Image.Resampling.LANCZOS, "jpeg", quality=82 if max(tile) > 64 else 95)
    return {"image": sheet, "tile": tile, "size": (width, height)}


def _encode_sprite_sheet(
    pixels: NDArray[np.uint8], tile: tuple[int, int], resampling: Image.Resampling, image_format: str, **options: int
) -> str:
    """Return a data URL of (channel, slice, down, right) pixels, with each slice resized to `tile` (width, height)."""
    planes = np.moveaxis(pixels, 0, -1) if len(pixels) == 3 else pixels[0]
    sheet = np.hstack([np.asarray(Image.fromarray(plane).resize(tile, resampling)) for plane in planes])
    buffer = io.BytesIO()
    Image.fromarray(sheet).save(buffer, image_format, **options)
    return f"data:image/{image_format};base64,{base64.b64encode(buffer.getvalue()).decode()}"
