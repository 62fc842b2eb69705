"""Where the probabilities for an audit come from: a run's networks, or another model's files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from numpy.typing import ArrayLike

from stocot_seg.core.errors import InputError
from stocot_seg.core.geometry import Box, get_upright_orientation, make_box
from stocot_seg.core.settings import Settings
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.labels import LabelSet
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.datasets.scans import match_channels, read_labelled_scan
from stocot_seg.segmentation.probability_files import ProbabilityDirectory
from stocot_seg.segmentation.statistics import collect_statistics
from stocot_seg.segmentation.working_grid import LoadedCase, WorkingGrid
from stocot_seg.training.run import Run

_AXIS_ORDER_CASE_COUNT = 8
"""The axis order of arrays of probabilities is learnt from this many cases."""

type Blocks = Iterable[tuple[Box, ArrayLike]]


@dataclass(frozen=True)
class ProbabilitySource:
    """A model's view of some labelled cases.

    Attributes:
        dataset: The cases.
        labels: Their structures.
        settings: For the selection map and the display window.
        load_case: Reads a case with its mask.
        predict_cases: Yields each case with, per frame, its blocks of upright (class, ...) probabilities.
        run: The run, if the probabilities come from one.
    """

    dataset: Dataset
    labels: LabelSet
    settings: Settings
    load_case: Callable[[Case], LoadedCase]
    predict_cases: Callable[[Iterable[LoadedCase]], Iterable[tuple[LoadedCase, Sequence[Blocks]]]]
    run: Run[LabelSet] | None = None


def open_run_source(run: Run[LabelSet], device: str) -> ProbabilitySource:
    """Use a run's networks on its own cases; with folds, for each case those that did not train on it."""
    from stocot_seg.segmentation.prediction import load_predictor, predict_cases  # imports torch

    dataset, get_fold = open_dataset(run.manifest, run.settings.data), run.description.held_out.get
    predictors = {fold: load_predictor(run, device, fold) for fold in {get_fold(case.id) for case in dataset.cases}}

    def load_case(case: Case) -> LoadedCase:
        scan, mask = read_labelled_scan(case, dataset.options)
        scan = match_channels(scan, len(run.description.channels))
        return LoadedCase(case, scan, WorkingGrid.from_plan(scan.grid, run.settings.plan), mask)

    predict = partial(predict_cases, get_predictor=lambda case: predictors[get_fold(case.id)])
    return ProbabilitySource(dataset, run.description.labels, run.settings, load_case, predict, run)


def open_file_source(dataset: Dataset, directory: Path, settings: Settings) -> ProbabilitySource:
    """Use a file of probabilities per case in `directory`, for the training and validation cases."""
    statistics = collect_statistics(dataset.select_splits("train", "validation")).require_valid()
    dataset, labels = statistics.dataset, statistics.labels
    is_physical = all(item.is_physical for item in statistics.cases)
    files = ProbabilityDirectory(directory, len(labels))

    def load_case(case: Case) -> LoadedCase:
        scan, mask = read_labelled_scan(case, dataset.options)
        orientation = get_upright_orientation(scan.grid)
        shape, spacing = orientation.apply(mask.values[0]).shape, scan.grid.spacing_mm.take(orientation.order)
        spacing = spacing if is_physical else spacing / spacing[1:].min()  # in pixels, as some cases have no other unit
        return LoadedCase(case, scan, WorkingGrid(orientation, shape, tuple(spacing.tolist()), shape), mask)

    def read_blocks(loaded: LoadedCase) -> Iterator[tuple[Box, ArrayLike]]:
        if len(loaded.scan.array) > 1:
            raise InputError("has several time frames, but a file of probabilities has one. List each frame as a case.")
        probabilities = files.read_probabilities(loaded.case.id, loaded.scan.grid)
        yield make_box((0, 0, 0), loaded.grid.shape), loaded.grid.orientation.apply(probabilities)

    for case in dataset.cases[:_AXIS_ORDER_CASE_COUNT]:
        scan, mask = read_labelled_scan(case, dataset.options)
        if len(scan.array) == 1 and files.has_case(case.id):
            files.learn_axis_order(case.id, labels.encode(mask)[0], scan.grid)
    return ProbabilitySource(
        dataset, labels, settings, load_case, lambda cases: ((loaded, [read_blocks(loaded)]) for loaded in cases)
    )
