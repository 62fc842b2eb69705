"""The run directory and its description. Opening one does not import torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.core.settings import Settings, format_settings
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.datasets.labels import LabelSet
from stocot_seg.io.output import read_versioned_json, write_json

OPINION_FILE = "opinion.safetensors"


class RunDescription[Labels = LabelSet | ClassSet](BaseModel):
    """`run.json`: what is needed, beside the weights, to use or to resume a run.

    Attributes:
        format: The version of the stored format.
        settings: As planned.
        labels: The structures or the classes.
        channels: The names of the input channels; '' where they have none.
        fingerprint: A hash of the training images and labels.
        held_out: With several folds, the fold that did not train on each case id.
    """

    format: Literal[1] = 1
    settings: Settings
    labels: Labels
    channels: tuple[str, ...]
    fingerprint: str
    held_out: dict[str, int] = {}


@dataclass(frozen=True)
class Run[Labels = Any]:
    """A run directory.

    Attributes:
        folder: Its path.
        description: The contents of its `run.json`.
    """

    folder: Path
    description: RunDescription[Labels]

    @classmethod
    def open(cls, directory: Path) -> Run:
        """Read the description in `directory`.

        Raises:
            InputError: If it is not a run, or is one of a later release.
        """
        if not (path := directory / "run.json").is_file():
            raise InputError(f"{directory}: is not a run, as it has no run.json. Give the --out of 'stocot train'.")
        with wrap_read_errors(path, "a run's description"):
            return Run(directory, RunDescription.model_validate(read_versioned_json(path, max_version=1)))

    def save_description(self) -> None:
        """Write `settings.yaml`, and then `run.json`, which marks the directory as a run."""
        (self.folder / "settings.yaml").write_text(format_settings(self.settings), encoding="utf-8")
        write_json(self.folder / "run.json", self.description.model_dump(mode="json"))

    @property
    def settings(self) -> Settings:
        """The settings, as planned."""
        return self.description.settings

    @property
    def has_classes(self) -> bool:
        """Whether the run has class labels rather than masks."""
        return isinstance(self.description.labels, ClassSet)

    @property
    def manifest(self) -> Path:
        """The manifest of the training and validation cases."""
        return self.folder / "cases.csv"

    @property
    def cache(self) -> Path:
        """The directory of preprocessed cases that exceed memory, until training has finished."""
        return self.folder / "cache"

    def get_fold_directory(self, fold: int = 0) -> Path:
        """Return the directory of one fold's weights, log and figures: the run's own if it has no folds."""
        return self.folder if self.settings.folds == 1 else self.folder / f"fold-{fold + 1}"
