"""Training examples: labelled frames on the working grid, with foreground voxels to centre patches on."""

from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stocot_seg.core.arrays import IGNORE_INDEX, LabelMap
from stocot_seg.core.geometry import Box, make_box
from stocot_seg.core.settings import Plan
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.scans import match_channels, read_labelled_scan
from stocot_seg.datasets.traversal import map_cases
from stocot_seg.io.cache import ArrayCache, CachedArray
from stocot_seg.segmentation.predictor import preprocess_image
from stocot_seg.segmentation.statistics import MaskStatistics
from stocot_seg.segmentation.working_grid import WorkingGrid, estimate_voxel_count

_MAX_ANCHORS_PER_STRUCTURE = 500

type Anchors = NDArray[np.int32]
"""(anchor, 4): a structure's class index, then the (slice, down, right) index of a voxel in it. Sorted by class."""


@dataclass(frozen=True, eq=False)
class Correction:
    """The labels that a scoring pass would change, run-length encoded along the last axis to save memory.

    Attributes:
        runs: (run, 5): the slice, row, start column, exclusive stop column and new class index. Sorted by slice.

    Example:
        >>> given, corrected = np.uint8([[[0, 0, 0, 1]]]), np.uint8([[[0, 2, 2, 1]]])
        >>> correction, box = Correction.from_masks(given, corrected), np.s_[0:1, 0:1, 2:4]
        >>> correction.runs.tolist(), correction.apply_to(given[box], box).tolist()
        ([[0, 0, 1, 3, 2]], [[[2, 1]]])
    """

    runs: NDArray[np.int32]

    @classmethod
    def from_masks(cls, given: LabelMap, corrected: LabelMap) -> Correction:
        """Encode the voxels where the (slice, down, right) mask `corrected` differs from `given`."""
        slices, rows = np.nonzero((given != corrected).any(axis=2))
        changes = np.where(given[slices, rows] != corrected[slices, rows], corrected[slices, rows], IGNORE_INDEX)
        padded = np.pad(changes, ((0, 0), (1, 1)), constant_values=IGNORE_INDEX)
        lines, columns = np.nonzero(np.diff(padded))  # each boundary between runs
        values = padded[lines, columns + 1]
        runs = np.column_stack([slices[lines], rows[lines], columns, np.roll(columns, -1), values])
        return cls(runs[values != IGNORE_INDEX].astype(np.int32))

    def apply_to(self, labels: LabelMap, box: Box) -> LabelMap:
        """Return a corrected copy of `labels`, which are the part of the given mask within `box`."""
        _, height, width = labels.shape
        first_run, stop_run = np.searchsorted(self.runs[:, 0], [box[0].start, box[0].stop])
        runs = self.runs[first_run:stop_run] - [*(part.start for part in box), box[2].start, 0]
        slices, rows, starts, stops, values = runs[(runs[:, 1] >= 0) & (runs[:, 1] < height)].T
        starts, stops = starts.clip(0, width), stops.clip(0, width)
        lengths, corrected = stops - starts, labels.flatten()
        offsets = (slices * height + rows) * width + starts - (lengths.cumsum() - lengths)
        corrected[offsets.repeat(lengths) + np.arange(lengths.sum())] = values.repeat(lengths)
        return corrected.reshape(labels.shape)


@dataclass(eq=False)
class Example:
    """One labelled frame of a case, on the working grid.

    Attributes:
        case: The case that the frame belongs to.
        image: (channel, slice, down, right) normalised intensities.
        labels: (slice, down, right) given class indices.
        drawn_as: (class,) the index under which each class appears in this mask.
        given_anchors: Foreground voxels of `labels`.
        correction: What the latest scoring pass would change, if anything.
        corrected_anchors: Foreground voxels of the corrected mask, if there is a correction.
    """

    case: Case
    image: CachedArray
    labels: CachedArray
    drawn_as: NDArray[np.int64]
    given_anchors: Anchors
    correction: Correction | None = None
    corrected_anchors: Anchors | None = None

    def set_correction(self, correction: Correction | None) -> None:
        """Replace the proposed correction, or clear it. Patches are then centred on the corrected structures."""
        self.correction = self.corrected_anchors = None
        if correction is not None and len(correction.runs):
            corrected = correction.apply_to(self.labels[...], make_box((0, 0, 0), self.labels.shape))
            self.correction, self.corrected_anchors = correction, _select_anchors(corrected)

    def sample_anchor(self, rng: np.random.Generator) -> NDArray[np.int32] | None:
        """Return a (slice, down, right) voxel of a uniformly sampled structure, or None if the mask is empty."""
        anchors = self.given_anchors if self.corrected_anchors is None else self.corrected_anchors
        if not len(anchors):
            return None
        bounds = np.flatnonzero(np.diff(anchors[:, 0], prepend=0, append=0))
        structure = rng.integers(len(bounds) - 1)
        return np.asarray(anchors[bounds[structure] + rng.integers(bounds[structure + 1] - bounds[structure]), 1:])

    def get_masks(self, box: Box) -> LabelMap:
        """Return (2, ...): the given and the corrected labels in `box`; with no correction, the latter are ignored."""
        labels = self.labels[box]
        return np.stack([labels, self.correction.apply_to(labels, box) if self.correction else labels | IGNORE_INDEX])


def load_examples(statistics: MaskStatistics, plan: Plan, cache_directory: Path) -> list[Example]:
    """Preprocess every labelled frame of a data set.

    Args:
        statistics: The data set, with its labels and channels.
        plan: Defines the working grid and the normalisation.
        cache_directory: Receives the arrays, with images in float16, if they exceed memory.

    Returns:
        The examples, ordered by case and then by frame.
    """
    dataset, label_set, channel_count = statistics.dataset, statistics.labels, len(statistics.channels)
    voxels = sum(item.frames * estimate_voxel_count(item.shape, item.spacing_mm, plan) for item in statistics.cases)
    cache = ArrayCache.for_size(cache_directory, voxels * (4 * channel_count + 1))  # float32 channels, uint8 labels

    def preprocess_case(case: Case) -> list[np.ndarray]:
        scan, mask = read_labelled_scan(case, dataset.options)
        frames, grid = match_channels(scan, channel_count).array, WorkingGrid.from_plan(scan.grid, plan)
        encoded = label_set.encode(mask)
        arrays: list[np.ndarray] = [label_set.get_drawn_as(case, mask)]
        for frame in mask.labelled_frames:
            image = preprocess_image(grid.orientation.apply(frames[frame]), grid.shape, plan).numpy()
            labels = grid.resample_labels(encoded[frame])
            arrays += [image if cache.directory is None else image.astype(np.float16), labels, _select_anchors(labels)]
        return arrays

    def load_case(case: Case) -> list[Example]:
        paths, parameters = [*case.images.values(), *case.labels.values()], (case, plan, label_set, dataset.options)
        drawn_as, *arrays = cache.get_arrays(paths, parameters, lambda: preprocess_case(case))
        frames = batched(arrays, 3, strict=True)
        return [Example(case, image, labels, drawn_as[...], anchors[...]) for image, labels, anchors in frames]

    return [example for _, examples in map_cases(dataset.cases, load_case) for example in examples]


def _select_anchors(labels: LabelMap) -> Anchors:
    """Select voxels of each structure, evenly spaced in raster order."""
    foreground = np.flatnonzero((labels != 0) & (labels != IGNORE_INDEX))
    values, selected = labels.ravel()[foreground], [foreground[:0]]
    for label in np.flatnonzero(np.bincount(values)):
        voxels = foreground[values == label]
        positions = np.linspace(0, len(voxels) - 1, min(len(voxels), _MAX_ANCHORS_PER_STRUCTURE))
        selected.append(voxels[positions.astype(int)])
    indices = np.concatenate(selected)
    return np.column_stack([labels.ravel()[indices], *np.unravel_index(indices, labels.shape)]).astype(np.int32)
