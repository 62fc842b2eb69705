"""From scans to a predictor's tensors, and from its probabilities to files."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from torch import Tensor

from stocot_seg.core.errors import collect_problems
from stocot_seg.core.geometry import Box, make_box
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.labels import LabelSet
from stocot_seg.datasets.scans import read_unlabelled_scan
from stocot_seg.datasets.traversal import map_cases, report_progress
from stocot_seg.io.output import escape_file_stem
from stocot_seg.segmentation.networks import create_network_factory
from stocot_seg.segmentation.outputs import write_description, write_mask
from stocot_seg.segmentation.predictor import Predictor, merge_blocks, preprocess_image
from stocot_seg.segmentation.working_grid import LoadedScan, WorkingGrid
from stocot_seg.tasks.records import InferenceOptions
from stocot_seg.training.checkpoints import load_ensemble
from stocot_seg.training.run import Run

_MIN_CHUNK_VOXELS = 2**17
_MAX_BATCHED_PIXELS = 2**16
"""For a 2D image up to this size, calling the networks costs about as much as their computation."""

type Prediction[Loaded] = tuple[Loaded, Sequence[Iterable[tuple[Box, Tensor]]]]
"""A case, and for each frame its blocks of probabilities. They can be read once, and may be computed only then."""


def load_predictor(run: Run[LabelSet], device: str, fold: int | None = None, precision: str = "auto") -> Predictor:
    """Load the networks of one `fold` of a finished run, or of all folds."""
    return Predictor(load_ensemble(run, create_network_factory(run), device, fold, precision), run.settings.plan)


def predict_cases[Loaded: LoadedScan](
    cases: Iterable[Loaded], get_predictor: Callable[[Case], Predictor]
) -> Iterator[Prediction[Loaded]]:
    """Predict each case at its own resolution, in upright axes and in order. Small 2D images are batched."""
    chunk, voxel_count = [], 0
    for loaded in cases:
        chunk.append(loaded)
        if (voxel_count := voxel_count + loaded.scan.array[:, 0].size) >= _MIN_CHUNK_VOXELS:
            yield from _predict_chunk(chunk, get_predictor)
            chunk, voxel_count = [], 0
    yield from _predict_chunk(chunk, get_predictor)


def write_predictions(
    run: Run[LabelSet], dataset: Dataset, out: Path, options: InferenceOptions, problems: list[str]
) -> dict[str, Path]:
    """Write a mask on each readable case's own grid into `out`, and return its path by case id."""
    predictor, labels, paths = load_predictor(run, options.device), run.description.labels, {}

    def load_case(case: Case) -> LoadedScan:
        scan = read_unlabelled_scan(case, dataset.options, run.description.channels)
        return LoadedScan(case, scan, WorkingGrid.from_plan(scan.grid, predictor.plan))

    cases = (loaded for _, loaded in map_cases(dataset.cases, load_case, problems, threaded=False))
    predictions = predict_cases(cases, lambda _: predictor)
    for loaded, frames in report_progress(predictions, len(dataset.cases), options.progress):
        case, scan, to_upright = loaded.case, loaded.scan, loaded.grid.orientation.apply
        mask = np.empty((len(frames), *scan.grid.shape), np.uint8, order="F")
        scores = np.empty((len(labels), *mask.shape), np.float16) if options.save_probabilities else None
        for frame, blocks in enumerate(frames):
            merge_blocks(blocks, to_upright(mask[frame]), None if scores is None else to_upright(scores[:, frame]))
        with collect_problems(problems, f"Case {case.id}: "):
            paths[case.id] = write_mask(out, case.id, mask, scan.source, labels, options.mask_format)
            if scores is not None:
                scores = (scores[:, 0] if len(frames) == 1 else scores).swapaxes(-1, -3)
                np.savez_compressed(out / f"{escape_file_stem(case.id)}.npz", probabilities=scores)
    write_description(out, labels)
    return paths


def _predict_chunk[Loaded: LoadedScan](
    chunk: list[Loaded], get_predictor: Callable[[Case], Predictor]
) -> Iterator[Prediction[Loaded]]:
    def preprocess_frame(loaded: LoadedScan, frame: int) -> Tensor:
        image = loaded.grid.orientation.apply(loaded.scan.array[frame])
        return preprocess_image(image, loaded.grid.shape, get_predictor(loaded.case).plan)

    def predict_frame(loaded: LoadedScan, frame: int) -> Iterator[tuple[Box, Tensor]]:
        shape = loaded.grid.upright_shape
        if loaded in batched:
            yield make_box((0, 0, 0), shape), batched[loaded]
        else:
            yield from get_predictor(loaded.case).predict_blocks(preprocess_frame(loaded, frame), shape)

    groups: dict[tuple[WorkingGrid, Predictor], list[LoadedScan]] = defaultdict(list)
    for loaded in chunk:
        grid, predictor = loaded.grid, get_predictor(loaded.case)
        is_slice = predictor.plan.dimensions == 2 and len(loaded.scan.array) == grid.shape[0] == 1
        if is_slice and max(math.prod(grid.shape), math.prod(grid.upright_shape)) <= _MAX_BATCHED_PIXELS:
            groups[grid, predictor].append(loaded)
    batched: dict[LoadedScan, Tensor] = {}
    for (grid, predictor), group in groups.items():
        images = [preprocess_frame(loaded, 0) for loaded in group]
        batched |= zip(group, predictor.predict_slices(images, grid.upright_shape), strict=True)
    for loaded in chunk:
        yield loaded, [predict_frame(loaded, frame) for frame in range(len(loaded.scan.array))]
