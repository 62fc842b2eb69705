"""Reads a classification case into one validated array: a signal, a 2D image or a volume."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.core.geometry import get_upright_orientation
from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.scans import MAX_IMPLICIT_CHANNELS, read_unlabelled_scan
from stocot_seg.io.arrays import is_array_file, open_arrays
from stocot_seg.io.volume import check_size

_MAX_LEADS = 16
_MILLIVOLTS_PER_UNIT = {"v": 1000.0, "mv": 1.0, "uv": 0.001, "µv": 0.001}
_KIND_BY_RANK = {1: "a signal", 2: "a 2D image", 3: "a volume"}


@dataclass(frozen=True, eq=False)
class Sample:
    """The input of one classification case.

    Attributes:
        array: (channel, time), (channel, down, right) or (channel, slice, down, right).
        names: The channel names, or () if the channels are unnamed.
        rate_hz: The sampling rate of a signal, if known.
        in_millivolts: Whether every channel was converted to millivolts.
        spacing: The voxel size along each spatial axis in millimetres, or () for arrays and signals.
        modality: The modality that the file declares, or ''.
        edge_letters: The anatomical direction letters of the top, right, bottom and left edges, or ''.
        patient: The DICOM PatientID, or ''.
    """

    array: np.ndarray
    names: tuple[str, ...] = ()
    rate_hz: float | None = None
    in_millivolts: bool = False
    spacing: tuple[float, ...] = ()
    modality: str = ""
    edge_letters: str = ""
    patient: str = ""

    def match_channels(self, channels: Sequence[str]) -> Sample:
        """Return the sample with the expected channels.

        If both sides have names, channels are selected and ordered by name, ignoring letter case. A greyscale 2D
        image is repeated if three channels are expected.

        Args:
            channels: The expected channel names, with '' for each unnamed channel.

        Raises:
            InputError: If a named channel is missing, or the channel counts differ.
        """
        actual, expected = ([name.casefold() for name in names] for names in (self.names, channels))
        if actual and all(expected) and actual != expected:
            if not set(expected) <= set(actual):
                raise InputError(f"has the channels {', '.join(self.names)}, but {', '.join(channels)} are needed.")
            return replace(self, array=self.array[[actual.index(name) for name in expected]], names=tuple(channels))
        if (self.array.ndim, len(self.array), len(channels)) == (3, 1, 3):
            return replace(self, array=self.array.repeat(3, axis=0))
        if len(self.array) != len(channels):
            raise InputError(
                f"has {len(self.array)} channels where {len(channels)} are needed. Give every case the same channels."
            )
        return self


class SampleReader:
    """A thread-safe reader of samples, which keeps files that hold many samples open between calls.

    Args:
        options: How to read image files.
    """

    def __init__(self, options: ReadOptions) -> None:
        self._options, self._lock = options, threading.Lock()
        self._open_arrays: dict[tuple[Path, str], Any] = {}

    def __call__(self, case: Case) -> Sample:
        """Read the sample of `case`, or raise `InputError` if it is unreadable or has non-finite values."""
        path = next(iter(case.images.values()), None)
        if path and case.item:
            sample = _convert_array(self._read_item(path, case.item), path)
        elif path and is_array_file(path) and path.is_file():
            array = _open_array(path, "")
            check_size(path, array.shape)
            sample = _convert_array(np.array(array), path)
        elif path and (header := _find_wfdb_header(path)):
            sample = _read_wfdb_sample(header)
        else:
            return _read_image_sample(case, self._options)
        if sample.array.dtype.kind == "f" and not np.isfinite(sample.array).all():
            raise InputError(f"{path}: has values that are NaN or infinite. Replace them, or remove the case.")
        return sample

    def _read_item(self, path: Path, item: str) -> np.ndarray:
        name, _, index = item.rpartition("/")
        with self._lock:
            if (array := self._open_arrays.get((path, name))) is None:
                array = self._open_arrays[path, name] = _open_array(path, name)
        if not index.isdigit() or int(index) >= len(array):
            raise InputError(f"{path}: has no item '{item}'. Its {len(array)} samples are indexed from 0.")
        return np.asarray(array[int(index)])


def check_rank(actual: int, expected: int) -> None:
    """Raise `InputError` unless a sample has the `expected` number of axes, not counting the channel axis."""
    if actual != expected:
        actual_kind, expected_kind = _KIND_BY_RANK[actual], _KIND_BY_RANK[expected]
        raise InputError(f"is {actual_kind} where {expected_kind} is needed. Give every case the same kind of data.")


def _read_image_sample(case: Case, options: ReadOptions) -> Sample:
    """Read an image file in upright orientation, with time frames as channels."""
    scan = read_unlabelled_scan(case, options, None)
    orientation = get_upright_orientation(scan.grid)
    array = orientation.apply(scan.array.reshape(-1, *scan.grid.shape))
    array = array[:, 0] if array.shape[1] == 1 else array
    spacing = tuple(scan.grid.spacing_mm[list(orientation.order)][1 - array.ndim :].tolist())
    names = tuple(case.images) if 1 < len(case.images) == len(array) else ()
    sides = orientation.get_edge_letters(scan.grid)
    return Sample(
        array, names, spacing=spacing, modality=scan.source.modality, edge_letters=sides, patient=scan.dicom_patient
    )


def _find_wfdb_header(path: Path) -> Path | None:
    """Return the header of the WFDB record that `path` names: its header, its data file or their common stem."""
    if path.suffix in (".hea", ".dat", ".mat"):
        return path.with_suffix(".hea")
    return header if not path.suffix and (header := path.with_name(f"{path.name}.hea")).is_file() else None


def _read_wfdb_sample(header: Path) -> Sample:
    import wfdb

    with wrap_read_errors(header, "a WFDB record"):
        record = wfdb.read_record(header.absolute(), layout="uniform", resolution=32)
        names, units = zip(*((signal.name, signal.units) for signal in record.metadata.signals), strict=True)
        scales = [_MILLIVOLTS_PER_UNIT.get(unit.lower()) for unit in units]
        array = record.signals.values.T * np.array([scale or 1 for scale in scales], np.float32)[:, None]
    has_unique_names = all(names) and len(set(names)) == len(names)
    return Sample(array, names if has_unique_names else (), float(record.metadata.fs), in_millivolts=all(scales))


def _open_array(path: Path, name: str) -> Any:
    """Open the array `name` of a file, or its only array if `name` is ''."""
    arrays = open_arrays(path)
    if name not in arrays and (name or len(arrays) != 1):
        raise InputError(f"{path}: holds the arrays {', '.join(arrays)}. Select a sample in an 'item' column: name/0.")
    with wrap_read_errors(path, "a file of arrays"):
        return arrays[name if name in arrays else next(iter(arrays))]


def _convert_array(array: np.ndarray, path: Path) -> Sample:
    """Put the channel axis first, inferring it from the shape because array files do not describe their axes."""
    if array.dtype.kind not in "buif" or not 1 <= array.ndim <= 4 or not array.size:
        raise InputError(f"{path}: has a {array.dtype} sample of shape {array.shape}. Expected numbers on 1 to 4 axes.")
    is_signal = array.ndim == 2 and min(array.shape) <= _MAX_LEADS and max(array.shape) >= 4 * min(array.shape)
    if is_signal or array.ndim == 4 or (array.ndim == 3 and min(array.shape[::2]) <= MAX_IMPLICIT_CHANNELS):
        return Sample(array if array.shape[0] < array.shape[-1] else np.moveaxis(array, -1, 0))
    return Sample(array[None])
