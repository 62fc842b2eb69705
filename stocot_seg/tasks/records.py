"""Records that pass between the commands and a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np
from pydantic import BaseModel

from stocot_seg.core.errors import InputError, check_choice
from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.case import Dataset
from stocot_seg.datasets.traversal import ProgressCallback
from stocot_seg.io.formats import MaskFormat


@dataclass(frozen=True)
class DatasetStatistics[CaseStatistics = Any, Labels = Any]:
    """The result of reading a data set once.

    Attributes:
        dataset: The readable cases, with the patients that their files imply.
        cases: The statistics of each of them.
        fingerprints: For each of them, values that change if its image or its labels do.
        labels: The structures or the classes.
        channels: Their names; '' each where one file holds them all.
        problems: Faults that prevent training, each with its remedy.
        warnings: Faults that do not.
    """

    dataset: Dataset
    cases: Sequence[CaseStatistics]
    fingerprints: Sequence[tuple[object, ...]]
    labels: Labels
    channels: tuple[str, ...]
    problems: Sequence[str]
    warnings: Sequence[str]

    def require_valid(self) -> Self:
        """Return these statistics, or raise `InputError` with their problems."""
        if self.problems:
            raise InputError(*self.problems)
        return self


@dataclass(frozen=True)
class InferenceOptions:
    """The options of `predict` and `audit`, which document them."""

    device: str = "auto"
    mask_format: MaskFormat = "same"
    progress: ProgressCallback | None = None
    save_probabilities: bool = False

    def __post_init__(self) -> None:
        check_choice(self.mask_format, get_args(MaskFormat), "format")


def format_size_range(sizes: Sequence[tuple[float, ...]]) -> str:
    """Format the median of some sizes or spacings, and their range if they differ.

    Example:
        >>> format_size_range([(2, 8), (4, 8)])
        '3 x 8 (from 2 x 8 to 4 x 8)'
    """
    low, median, high = (" x ".join(f"{size:.4g}" for size in row) for row in np.percentile(sizes, [0, 50, 100], 0))
    return median if low == high else f"{median} (from {low} to {high})"


class AuditRecord(BaseModel):
    """What `apply` reads of `audit.json`: the audit's id, how its labels were read, and each case id's digest."""

    audit: str
    labels: dict[str, Any]
    options: ReadOptions
    digests: dict[str, str]
