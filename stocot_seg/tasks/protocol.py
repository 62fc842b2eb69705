"""What the commands need from a kind of label.

The packages `segmentation` and `classification` implement `Task` as modules. They import each function on first use,
so a command that needs no network does not import torch.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import torch
    from numpy.random import Generator

    from stocot_seg.core.settings import ReadOptions, Settings
    from stocot_seg.datasets.case import Case, Dataset
    from stocot_seg.io.tables import Row
    from stocot_seg.methods.base import MethodFactory
    from stocot_seg.tasks.audit_output import Audit
    from stocot_seg.tasks.records import AuditRecord, DatasetStatistics, InferenceOptions
    from stocot_seg.tasks.scores import MetricOptions, Scores
    from stocot_seg.training.loop import NetworkFactory, TrainingData
    from stocot_seg.training.run import Run

type TrainingDataFactory = Callable[[Callable[[Case], bool], torch.device], TrainingData]
"""Maps a predicate that selects the training cases, and a device, to the loop's data."""


class Task(Protocol):
    """Segmentation or classification. Every function raises `InputError` for faults in the user's input.

    Attributes:
        LABEL_KIND: What messages call its labels.
        NOISE_KINDS: The kinds that `plant_noise` accepts.
    """

    LABEL_KIND: str
    NOISE_KINDS: tuple[str, ...]

    def collect_statistics(self, dataset: Dataset) -> DatasetStatistics:
        """Read every case once, and return its statistics and all problems."""

    def describe_statistics(self, statistics: DatasetStatistics) -> dict[str, str]:
        """Return what `check` shows of the sizes and the labels, by title."""

    def plan_run(self, settings: Settings, statistics: DatasetStatistics, *, accelerated: bool) -> Settings:
        """Fill in the settings that the user did not give, from the data and the kind of device."""

    def get_method(self, name: str) -> MethodFactory:
        """Look up a training method."""

    def create_network_factory(self, run: Run, *, pretrained: bool = False) -> NetworkFactory:
        """Return what creates one of the run's networks; if `pretrained`, with the plan's initial weights."""

    def load_training_data(self, statistics: DatasetStatistics, run: Run) -> TrainingDataFactory:
        """Preprocess all cases once, for all folds."""

    def write_predictions(
        self, run: Run, dataset: Dataset, out: Path, options: InferenceOptions, problems: list[str]
    ) -> dict[str, Path]:
        """Predict the readable cases into the directory `out`, and return each case id's file."""

    def score_predictions(self, predictions: Path, reference: Dataset, options: MetricOptions) -> Scores:
        """Score the output of `write_predictions`, or another model's, against `reference`."""

    def audit_run(self, run: Run, out: Path, options: InferenceOptions) -> Audit:
        """Audit the labels that a run was trained on, and write the audit to `out`."""

    def audit_probabilities(
        self, dataset: Dataset, path: Path, settings: Settings, out: Path, options: InferenceOptions
    ) -> Audit:
        """Audit the labels of `dataset` by another model's probabilities at `path`, and write the audit to `out`."""

    def apply_corrections(
        self, dataset: Dataset, accepted: Mapping[str, Case], record: AuditRecord, out: Path
    ) -> list[tuple[Case, Row]]:
        """Replace the labels of the `accepted` case ids. Return every case with its columns of `changes.csv`."""

    def plant_noise(
        self, dataset: Dataset, kind: str, rate: float, rng: Generator, out: Path
    ) -> tuple[list[Case], list[Row]]:
        """Return the cases with noise planted in a fraction `rate` of them, and the rows of `answers.csv`."""

    def export_model(self, run: Run, out: Path) -> None:
        """Write `model.onnx` and `model.json` to `out`."""

    def measure_label_errors(self, cases: Sequence[Case], truth: Sequence[Case], options: ReadOptions) -> list[float]:
        """Return the fraction of each case's labels that differs from its `truth`; a mask counts as one label."""

    def score_corrections(self, audit: Path, truth: Dataset) -> dict[str, float | None]:
        """Return a comparison's column for the quality of the labels that an `audit` corrected."""

    def get_paired_scores(self, row: Mapping[str, Any]) -> dict[str, float]:
        """Return the values of a row of `Scores.cases` that signed-rank tests pair, by 'metric/label'."""

    def draw_comparison(self, trials: Mapping[str, Path], test: Dataset, out: Path, device: str) -> None:
        """Write to `out` a figure of the `test` cases under each method, given each one's trial directory."""
