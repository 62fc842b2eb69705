"""Creating a run directory, or reopening one to resume it."""

import hashlib
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stocot_seg.core.errors import InputError
from stocot_seg.core.settings import Budget, Settings
from stocot_seg.datasets.case import Dataset
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.datasets.manifest import write_manifest
from stocot_seg.datasets.patients import find_split_problems
from stocot_seg.io.output import INCOMPLETE_MARKER, clear_directory, create_output_directory
from stocot_seg.methods.base import Method
from stocot_seg.methods.protocols import MethodContext
from stocot_seg.tasks.noise import write_noisy_dataset
from stocot_seg.tasks.protocol import Task, TrainingDataFactory
from stocot_seg.tasks.records import DatasetStatistics
from stocot_seg.training.devices import Compute
from stocot_seg.training.loop import NetworkFactory
from stocot_seg.training.run import Run, RunDescription
from stocot_seg.training.splits import assign_folds, assign_validation_split

logger = logging.getLogger(__name__)

_MAX_WARNINGS = 5
_SETUP_FILES = {INCOMPLETE_MARKER, "noisy", "cache", "cases.csv", "settings.yaml", ".partial-run.json"}
"""What a run directory may hold before its run.json is written."""


@dataclass(frozen=True)
class PreparedRun:
    """A run whose data are loaded, ready to train its folds."""

    task: Task
    run: Run
    create_data: TrainingDataFactory
    create_network: NetworkFactory

    def create_method(self, fold: int, compute: Compute) -> Method[Any]:
        """Create the run's method on the training cases of `fold`."""
        settings, held_out = self.run.settings, self.run.description.held_out
        if settings.budget.minutes:
            settings = settings.model_copy(update={"budget": Budget(minutes=settings.budget.minutes / settings.folds)})
        data = self.create_data(lambda case: case.split == "train" and held_out.get(case.id) != fold, compute.device)
        return self.task.get_method(settings.method)(MethodContext(settings, data, {}))


def open_run(task: Task, dataset: Dataset, out: Path, requested: Settings, *, resume: bool) -> PreparedRun:
    """Create the run in `out`, or with `resume` reopen it if it exists.

    Raises:
        InputError: If the data or the settings are invalid. A new run then leaves no directory behind.
    """
    if (out / "run.json").exists():
        if not resume:
            raise InputError(f"{out}: already exists. Choose a new directory, or add --resume to continue its run.")
        (out / INCOMPLETE_MARKER).unlink(missing_ok=True)
        return reopen_run(task, dataset, out, requested)
    if resume and {INCOMPLETE_MARKER} <= {entry.name for entry in out.glob("*")} <= _SETUP_FILES:
        clear_directory(out)
    with create_output_directory(out):
        return _create_run(task, dataset, out, requested)


def reopen_run(task: Task, dataset: Dataset, out: Path, requested: Settings) -> PreparedRun:
    """Load the run in `out`, or raise `InputError` if it was started with other settings or other data."""
    run = Run.open(out)
    stored = run.settings.model_dump()
    for key, value in requested.model_dump(exclude_unset=True, exclude={"device"}).items():
        if (stored[key] | value if isinstance(value, dict) and stored[key] else value) != stored[key]:
            raise InputError(f"{out}: was started with {key} {stored[key]}, not {value}. Resume it as it was started.")
    if run.settings.noise or run.settings.data != dataset.options:
        dataset = open_dataset(out / "noisy" if run.settings.noise else dataset.source, run.settings.data)
    statistics = _collect_training_statistics(task, dataset, run.settings)
    if _compute_fingerprint(statistics) != run.description.fingerprint:
        raise InputError(f"{out}: was started on other images or labels than {dataset.source}. Use a new directory.")
    return _prepare_run(task, statistics, run)


def _create_run(task: Task, dataset: Dataset, out: Path, requested: Settings) -> PreparedRun:
    is_accelerated = Compute.select(requested.device).is_accelerated
    if noise := requested.noise:
        manifest = write_noisy_dataset(task, dataset, out / "noisy", noise.kind, noise.rate, requested.seed)
        dataset = open_dataset(manifest, requested.data)
    statistics = _collect_training_statistics(task, dataset, requested)
    for warning in statistics.warnings[-_MAX_WARNINGS:]:
        logger.warning(warning)
    if len(statistics.warnings) > _MAX_WARNINGS:
        logger.warning(f"'stocot check' lists all {len(statistics.warnings)} such problems.")
    dataset, folds = statistics.dataset, requested.folds
    settings = task.plan_run(requested, statistics, accelerated=is_accelerated)
    description = RunDescription(
        settings=settings.model_copy(update={"data": dataset.options}),
        labels=statistics.labels,
        channels=statistics.channels,
        fingerprint=_compute_fingerprint(statistics),
        held_out=assign_folds(dataset.select_splits("train").cases, folds, settings.seed) if folds > 1 else {},
    )
    prepared = _prepare_run(task, statistics, Run(out, description))
    prepared.create_method(0, Compute.select("cpu"))  # it may refuse the data
    write_manifest(prepared.run.manifest, dataset.cases)
    prepared.run.save_description()
    return prepared


def _prepare_run(task: Task, statistics: DatasetStatistics, run: Run) -> PreparedRun:
    create_network = task.create_network_factory(run, pretrained=True)
    return PreparedRun(task, run, task.load_training_data(statistics, run), create_network)


def _collect_training_statistics(task: Task, dataset: Dataset, settings: Settings) -> DatasetStatistics:
    """Read the training and validation cases; never the test cases."""
    if all(case.split != "train" for case in dataset.cases):
        raise InputError(
            *dataset.problems, f"{dataset.source}: has only validation and test cases. Give some the split 'train'."
        )
    statistics = task.collect_statistics(dataset.select_splits("train", "validation")).require_valid()
    if problems := find_split_problems(dataset.cases):
        raise InputError(*problems)
    cases = assign_validation_split(statistics.dataset.cases, settings.validation_share, settings.seed)
    return replace(statistics, dataset=replace(statistics.dataset, cases=tuple(cases)))


def _compute_fingerprint(statistics: DatasetStatistics) -> str:
    pairs = zip(statistics.dataset.cases, statistics.fingerprints, strict=True)
    text = "".join(repr((case.id, case.split, case.trusted, *contents)) for case, contents in pairs)
    return hashlib.sha256(text.encode()).hexdigest()
