"""Writes and reads tables of predicted classes: `id`, the label columns of a manifest, and `p_<class>`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stocot_seg.core.errors import InputError
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.datasets.manifest import get_label_columns, read_manifest
from stocot_seg.io.tables import write_table

PREDICTIONS_FILE, CORRECTED_FILE = "predictions.csv", "corrected.csv"
_MAX_LISTED_IDS = 5


def write_class_table(
    path: Path, ids: Iterable[str], labels: ClassSet, classes: NDArray[np.integer], probabilities: NDArray[np.floating]
) -> None:
    """Write a table with the classes and probabilities of each case.

    Args:
        path: The CSV file to write.
        ids: The case ids.
        labels: The class names.
        classes: (case, cell) class indices.
        probabilities: (case, class, cell) probabilities.
    """
    columns, scores = [f"p_{name}" for name in labels.names], labels.to_score_columns(probabilities).tolist()
    rows = [
        {"id": case_id, **get_label_columns(labels.decode(indices)), **dict(zip(columns, case_scores, strict=True))}
        for case_id, indices, case_scores in zip(ids, classes.tolist(), scores, strict=True)
    ]
    write_table(path, rows)


@dataclass(frozen=True)
class ClassTable:
    """A table of predicted classes, probabilities or both.

    Attributes:
        path: The CSV file.
        rows: The rows, by case-folded id.
        probability_columns: The class name of each `p_<class>` column.
    """

    path: Path
    rows: dict[str, Case]
    probability_columns: dict[str, str]

    @classmethod
    def read(cls, source: Path) -> ClassTable:
        """Read `source`, which is a CSV file or the output directory of `predict` or `audit`.

        Raises:
            InputError: If there is no table, or it has invalid rows or duplicate ids.
        """
        path = next(filter(Path.is_file, (source / PREDICTIONS_FILE, source / CORRECTED_FILE, source)), None)
        if path is None:
            raise InputError(
                f"{source}: is not a table and has no {PREDICTIONS_FILE}. Give the --out directory of 'stocot predict'."
            )
        cases, problems, spelling = read_manifest(path)
        rows = {case.id.casefold(): case for case in cases}
        if problems or len(rows) < len(cases):
            raise InputError(*problems or [f"{path}: has several rows with the same id. Keep one row per id."])
        return cls(path, rows, {key: name[1:].strip(" _") for key, name in spelling.items() if key.startswith("p_")})

    def match_cases(self, cases: Sequence[Case]) -> list[Case]:
        """Return the row of each case, or raise `InputError` if any case has none."""
        if missing := [case.id for case in cases if case.id.casefold() not in self.rows]:
            raise InputError(
                f"{self.path}: has no row for {len(missing)} cases, such as {', '.join(missing[:_MAX_LISTED_IDS])}. "
                "Add them, or select the matching cases with --split."
            )
        return [self.rows[case.id.casefold()] for case in cases]

    def get_probabilities(self, rows: Sequence[Case], labels: ClassSet) -> NDArray[np.float64] | None:
        """Parse the probability columns.

        With two classes, one column is sufficient. Otherwise a single-label class without a column has probability 0.

        Args:
            rows: Rows of this table, as `match_cases` returns them.
            labels: The classes, in the order of the result.

        Returns:
            (case, class, cell) probabilities, or None if the table has no probability columns.

        Raises:
            InputError: If a class is unknown, a cell is not a number from 0 to 1, or a multi-label column is missing.
        """
        if not (columns := self.probability_columns):
            return None
        scores = np.zeros((len(rows), len(labels.names)))
        indices = [labels.get_index(name) for name in columns.values()]
        try:
            scores[:, indices] = [[float(row.columns[key].replace(",", ".")) for key in columns] for row in rows]
        except ValueError as error:
            raise InputError(f"{self.path}: a 'p_' cell is not a number ({error}). Fill in every cell.") from error
        if not ((scores >= 0) & (scores <= 1)).all() or (labels.multi_label and len(indices) < len(labels.names)):
            raise InputError(f"{self.path}: needs a probability from 0 to 1 for each of: {', '.join(labels.names)}.")
        if labels.multi_label:
            return np.stack([1 - scores, scores], axis=1)
        if (len(indices), len(labels.names)) == (1, 2):
            scores[:, 1 - indices[0]] = 1 - scores[:, indices[0]]
        return scores[..., None]
