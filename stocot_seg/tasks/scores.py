"""The options and the result of `evaluate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from stocot_seg.core.errors import InputError, check_choice
from stocot_seg.datasets.traversal import ProgressCallback
from stocot_seg.io.output import create_output_directory, write_json
from stocot_seg.io.tables import Row, write_table
from stocot_seg.metrics.bootstrap import Estimate
from stocot_seg.metrics.distances import Hd95


@dataclass(frozen=True)
class MetricOptions:
    """The options of `evaluate`, which documents them."""

    hd95: Hd95 = "larger"
    tolerance_mm: float = 2.0
    medpy: bool = False
    progress: ProgressCallback | None = None

    def __post_init__(self) -> None:
        check_choice(self.hd95, get_args(Hd95), "definition of HD95")
        if not self.tolerance_mm >= 0:
            raise InputError(f"The surface tolerance is {self.tolerance_mm}. Give a distance of 0 mm or more.")


@dataclass(frozen=True)
class Scores:
    """The scores of some predictions.

    Attributes:
        cases: The rows of `cases.csv`: one per case and label for masks, one per case for classes.
        summary: The contents of `summary.json`.
        tables: The rows of further CSV files, by file name.
        report: The summary for a terminal: tables of formatted cells, and notes.
        first_columns: The columns that `cases.csv` starts with.
    """

    cases: list[Row]
    summary: dict[str, Any]
    tables: Mapping[str, list[Row]]
    report: Sequence[list[dict[str, str]] | str]
    first_columns: Sequence[str] = ()

    @property
    def estimates(self) -> dict[str, Estimate]:
        """Each metric's mean with its 95% interval."""
        return {name: Estimate(**value) for name, value in self.summary["mean"].items() if isinstance(value, dict)}

    @property
    def means(self) -> dict[str, float | None]:
        """Each metric's mean. For masks, that is the mean over labels of the mean over cases."""
        return {name: estimate.mean for name, estimate in self.estimates.items()}

    @property
    def dice(self) -> float | None:
        """The mean Dice of masks."""
        return self.means["dice"]

    def write_files(self, out: Path) -> None:
        """Write the tables and the summary to the new directory `out`."""
        with create_output_directory(out):
            write_table(out / "cases.csv", self.cases, self.first_columns)
            write_json(out / "summary.json", self.summary)
            for name, rows in self.tables.items():
                write_table(out / name, rows)


def format_number(value: float | None, digits: int = 4) -> str:
    """Format a score, or '-' if there is none."""
    return "-" if value is None else f"{value:.{digits}f}"


def format_estimate(title: str, estimate: Mapping[str, Any]) -> dict[str, str]:
    """Format an estimate of `summary.json` as two cells: its mean under `title`, and its interval."""
    interval = "-" if estimate["low"] is None else f"{estimate['low']:.3f}-{estimate['high']:.3f}"
    return {title: format_number(estimate["mean"]), "95% interval": interval}
