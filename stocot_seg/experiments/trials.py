"""One trial of a comparison: its settings, its data and its result."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from stocot_seg.api.datasets import noise
from stocot_seg.core.errors import InputError
from stocot_seg.core.settings import Settings
from stocot_seg.datasets.case import Dataset
from stocot_seg.datasets.layouts import open_split
from stocot_seg.io.output import INCOMPLETE_MARKER, escape_file_stem, read_versioned_json
from stocot_seg.metrics.bootstrap import Estimate

NO_NOISE = "none"
TABLE_METRICS = ("dice", "hd95", "assd", "accuracy", "balanced_accuracy", "macro_auc")

type TrialGroups = dict[tuple[str, str], list[Trial]]
"""The trials of all seeds, by the names of their noise and their method."""


class TrialResult(BaseModel):
    """`result.json`.

    Attributes:
        format: The version of the stored format.
        settings: As they were requested.
        scores: Each metric on the test cases.
        figures: The training time, the rejection rate, and the quality of the audit.
        by_patient: Each test patient's mean, by 'metric/label'.
        label_accuracy: (progress, fraction of correct labels), for methods that correct class labels.
    """

    format: int = 1
    settings: dict[str, Any]
    scores: dict[str, Estimate]
    figures: dict[str, float | None]
    by_patient: dict[str, dict[str, float]]
    label_accuracy: list[tuple[float, float]]

    @property
    def metrics(self) -> dict[str, float | None]:
        """Its columns of `results.csv`."""
        return {name: score.mean for name, score in self.scores.items() if name in TABLE_METRICS} | self.figures


@dataclass(frozen=True)
class Trial:
    """One run of a comparison.

    Attributes:
        noise: 'none', 'kind:rate', or the path of a data set that has the same cases with other labels.
        variant: The name of the method, or the user's name for its settings.
        swept: The values of the swept settings.
        settings: All settings of the run.
        data: The data set whose labels count as correct.
        test: The test cases, unless they are a split of `data`.
        out: The comparison's directory.
    """

    noise: str
    variant: str
    swept: Mapping[str, Any]
    settings: Settings
    data: Path
    test: Path | None
    out: Path

    @property
    def name(self) -> str:
        """The variant with its swept values."""
        return " ".join([self.variant, *(f"{key}={value}" for key, value in self.swept.items())])

    @property
    def noise_name(self) -> str:
        """The noise; of a data set, its file name."""
        return self.noise if self.planted_noise else Path(self.noise).name.removesuffix(".csv")

    @property
    def planted_noise(self) -> tuple[str, float] | None:
        """The kind and the rate, if the noise is planted."""
        kind, _, rate = self.noise.partition(":")
        return (kind, float(rate)) if rate.replace(".", "", 1).isdigit() else None

    @property
    def columns(self) -> dict[str, Any]:
        """The columns that identify it in a table, but for the seed."""
        return {"noise": self.noise_name, "method": self.variant, **self.swept}

    @property
    def directory(self) -> Path:
        """Where its run, predictions, scores, audit and result are."""
        noise_directory = self.out / "trials" / escape_file_stem(self.noise_name.replace(":", "-"))
        return noise_directory / f"seed-{self.settings.seed}" / escape_file_stem(self.name)

    @cached_property
    def result(self) -> TrialResult:
        """Its result, once it has finished."""
        return TrialResult.model_validate(read_versioned_json(self.directory / "result.json", max_version=1))

    def prepare_training_set(self, *, clean: bool = False) -> Path:
        """Return the training data. Noise is planted once per seed, for all methods; if `clean`, at a rate of 0."""
        if not self.planted_noise:
            return self.data if self.noise == NO_NOISE else Path(self.noise)
        (kind, rate), directory = self.planted_noise, self.directory.with_name("clean data" if clean else "noisy data")
        if (directory / INCOMPLETE_MARKER).exists():
            shutil.rmtree(directory)
        if not (directory / "manifest.csv").exists():
            noise(self.data, directory, kind=kind, rate=0 if clean else rate, config=self.settings)
        return directory / "manifest.csv"

    def open_test_set(self) -> tuple[Dataset, str | None]:
        """Return the test cases, and their split if their data set has a test split."""
        dataset = open_split(self.test or self.prepare_training_set(), self.settings.data, None)
        if any(case.split == "test" for case in dataset.cases):
            return dataset.select_splits("test"), "test"
        if not self.test:
            raise InputError(f"{dataset.source}: has no test split. Give cases with correct labels as --test.")
        return dataset, None
