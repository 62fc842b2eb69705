"""Reads the voxel probabilities that another model has saved to files."""

from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stocot_seg.auditing.evidence import PROBABILITY_SUM_TOLERANCE, PROBABILITY_TOLERANCE
from stocot_seg.core.arrays import LabelMap
from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.core.geometry import Grid, reindex_to_grid
from stocot_seg.io.formats import read_volume
from stocot_seg.io.output import escape_file_stem

type _AxisOrder = tuple[bool, bool]
"""Whether the class axis is first, and whether the spatial axes are (k, j, i), as in nnU-Net, SimpleITK and rasters."""
_NUMPY_SUFFIXES = (".npz", ".npy")
_SUFFIXES = (*_NUMPY_SUFFIXES, ".nii.gz", ".nii", ".nrrd", ".mha")


class ProbabilityDirectory:
    """A directory with a file per case id, and a layer per class: background, then the labels by ascending value.

    Args:
        directory: The directory of NumPy or image files.
        class_count: The number of classes, including background. With two, the foreground layer alone is accepted.
    """

    def __init__(self, directory: Path, class_count: int) -> None:
        self._directory, self._class_count = directory, class_count
        self._valid_layer_counts = (1, 2) if class_count == 2 else (class_count,)
        self._overlap_by_order: Counter[_AxisOrder] = Counter()

    def has_case(self, case_id: str) -> bool:
        """Return whether there is a file for `case_id`."""
        return bool(self._find_files(case_id))

    def learn_axis_order(self, case_id: str, labels: LabelMap, grid: Grid) -> None:
        """Score each possible axis order of NumPy files by its foreground overlap with one mask.

        The shape alone is ambiguous for square images. `read_probabilities` uses the order with the highest total.

        Args:
            case_id: The case that the mask belongs to.
            labels: (i, j, k) class indices.
            grid: The grid of the case's image.
        """
        if (path := self._get_path(case_id)).suffix in _NUMPY_SUFFIXES:
            for order, array in self._read_candidates(path, grid).items():
                foreground = array[0] if len(array) == 1 else 1 - array[0]
                self._overlap_by_order[order] += int(np.count_nonzero((foreground > 0.5) & (labels != 0)))

    def read_probabilities(self, case_id: str, grid: Grid) -> NDArray[np.floating]:
        """Return the (class, i, j, k) probabilities of `case_id` on `grid`.

        Raises:
            InputError: If the file is missing, does not match the grid or the classes, or holds no probabilities.
        """
        if (path := self._get_path(case_id)).suffix in _NUMPY_SUFFIXES:
            candidates = self._read_candidates(path, grid)
            array = candidates[max(candidates, key=lambda order: self._overlap_by_order[order])]
        else:
            volume = read_volume(path)
            aligned = reindex_to_grid(volume.array, volume.grid, grid)
            if aligned is None or len(aligned) not in self._valid_layer_counts:
                expected = f"{self._class_count} layers on {grid}"
                raise InputError(f"{path}: has {len(volume.array)} layers on {volume.grid}. Save {expected}.")
            array = aligned
        array = np.concatenate([1 - array, array]) if len(array) == 1 else array
        sum_error = np.abs(array.sum(axis=0, dtype=np.float32) - 1).max()
        if not (array.min() >= -PROBABILITY_TOLERANCE and sum_error < PROBABILITY_SUM_TOLERANCE):
            raise InputError(f"{path}: its values are not probabilities that sum to 1 over the classes. Apply softmax.")
        return array

    def _find_files(self, case_id: str) -> list[Path]:
        stem = escape_file_stem(case_id)
        return [path for suffix in _SUFFIXES if (path := self._directory / (stem + suffix)).is_file()]

    def _get_path(self, case_id: str) -> Path:
        if paths := self._find_files(case_id):
            return paths[0]
        raise InputError(f"{self._directory}: has no file for this id ({', '.join(_SUFFIXES)}). Add its probabilities.")

    def _read_candidates(self, path: Path, grid: Grid) -> dict[_AxisOrder, NDArray[np.floating]]:
        """Return a NumPy file as (layer, i, j, k), under each axis order that is consistent with its shape."""
        with wrap_read_errors(path, "a NumPy array, alone or under the name 'probabilities'"):
            array = np.load(path)
            if path.suffix == ".npz":
                with array as archive:
                    array = archive[archive.files[0] if len(archive.files) == 1 else "probabilities"]
        stored_shape, spatial_shape = array.shape, tuple(size for size in grid.shape if size > 1)
        array = array.squeeze()[None] if array.squeeze().ndim == len(spatial_shape) else array.squeeze()
        candidates = {}
        for is_class_first, is_reversed in product((True, False), repeat=2):
            layers = array if is_class_first else np.moveaxis(array, -1, 0)
            layers = np.moveaxis(layers.T, -1, 0) if is_reversed else layers
            if layers.shape[1:] == spatial_shape and len(layers) in self._valid_layer_counts:
                candidates[is_class_first, is_reversed] = layers.reshape(-1, *grid.shape)
        if not candidates:
            expected_shape = (self._class_count, *spatial_shape[::-1])
            raise InputError(
                f"{path}: has shape {stored_shape}. Save {self._class_count} classes on the image's grid, "
                f"with shape {expected_shape}."
            )
        return candidates
