"""Encoding of a classification sample (a 2D image, a volume or a signal) for the review page."""

import base64
import math
from typing import Any

import numpy as np

from stocot_seg.datasets.samples import Sample
from stocot_seg.report.views import VIEW_SIZES, encode_image

_ECG_PAGE_SECONDS = 5
_MAX_ECG_RATE_HZ = 250
_MAX_PAGE_POINTS = 1000
_LEAD_NAMES = {"AVR": "aVR", "AVL": "aVL", "AVF": "aVF"}


def encode_sample_view(sample: Sample, budget_bytes: int) -> dict[str, Any]:
    """Encode a sample as the JSON data that `classes.js` displays.

    Args:
        sample: The 2D image, volume or signal. A volume is represented by evenly spaced slices.
        budget_bytes: The limit on the size of the encoded values. The smallest view may exceed it.

    Returns:
        For a signal, see `_encode_signal`. Otherwise the keys of `encode_image`, with the (right, down) `spacing`, the
        slice indices as `numbers`, and the orientation letters as `sides`.
    """
    if sample.array.ndim == 2:
        return _encode_signal(sample, budget_bytes)
    image = sample.array if sample.array.ndim == 4 else sample.array[:, None]
    for slice_count, max_side in VIEW_SIZES:
        indices = np.unique(((np.arange(slice_count) + 0.5) * image.shape[1] / slice_count).astype(int))
        view = encode_image(image[:, indices], (0, 255) if image.dtype == np.uint8 else None, max_side)
        if len(view["image"]) <= budget_bytes:
            break
    spacing = sample.spacing[:-3:-1] or (1, 1)
    return view | {"spacing": spacing, "numbers": indices.tolist(), "sides": sample.edge_letters}


def _encode_signal(sample: Sample, budget_bytes: int) -> dict[str, Any]:
    """Quantise each channel to 8 bits around its median, and truncate the signal to `budget_bytes`.

    Returns:
        `traces`, the (channel, time) values in base64; `unit`, each channel's quantisation step (in mV for an ECG);
        the channel `names`; the `length` of a channel and of a `page`, in points; `whole`, False if truncated; the
        sampling `rate` in Hz; and `paper`, whether to draw the ECG grid.
    """
    is_ecg = bool(sample.in_millivolts and sample.rate_hz)
    stride = math.ceil((sample.rate_hz or 1) / _MAX_ECG_RATE_HZ) if is_ecg else 1
    signal, rate_hz = sample.array[:, ::stride], sample.rate_hz and sample.rate_hz / stride
    values = signal[:, : max(budget_bytes * 3 // 4 // len(signal), 100)].astype(np.float32)  # base64 adds a third
    values -= np.median(values, axis=1, keepdims=True)
    scales = np.abs(values).max(axis=1).clip(1e-9) / 127
    return {
        "traces": base64.b64encode((values / scales[:, None]).round().astype(np.int8).tobytes()).decode(),
        "unit": scales.round(7).tolist() if is_ecg else [1 / 127] * len(scales),
        "names": [_LEAD_NAMES.get(name, name) for name in sample.names] or list(range(1, len(scales) + 1)),
        "length": values.shape[1],
        "whole": values.shape == signal.shape,
        "rate": rate_hz,
        "paper": is_ecg,
        "page": round(_ECG_PAGE_SECONDS * rate_hz) if is_ecg and rate_hz else min(values.shape[1], _MAX_PAGE_POINTS),
    }
