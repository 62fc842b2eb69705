"""Converts between the user's class labels and class indices."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from stocot_seg.core.errors import InputError, suggest_alternative
from stocot_seg.datasets.case import Case, normalise_name
from stocot_seg.datasets.manifest import BOOLEAN_VALUES

MAX_CLASSES = 1000


@cache
def normalise_class_name(name: str) -> tuple[float, str]:
    """Return a key for comparing and sorting classes that ignores the changes made by typing and spreadsheets.

    Numbers sort by value, before all text. A trailing minus sign is significant.

    Example:
        >>> normalise_class_name("1,0"), normalise_class_name("Benign."), normalise_class_name("HER2-")
        ((1.0, ''), (inf, 'benign'), (inf, 'her2-'))
    """
    name = unicodedata.normalize("NFKC", name).rstrip(".")
    if re.fullmatch(r"[+-]?\d+([.,]\d*)?", name):
        return float(name.replace(",", ".")), ""
    return np.inf, normalise_name(name) + ("-" if name.endswith("-") else "")


class ClassSet(BaseModel, frozen=True):
    """The classes of a dataset.

    Encoded labels have the axes (case, cell). A single-label case has one cell, which holds the class index. A
    multi-label case has a cell per name, which holds 0 or 1.

    Attributes:
        names: The class names, in index order.
        multi_label: Whether a case can have several classes.
    """

    names: tuple[str, ...]
    multi_label: bool

    @classmethod
    def from_cases(cls, cases: Sequence[Case]) -> ClassSet:
        """Collect the classes of `cases`, which are multi-label if they have `label_<name>` columns."""
        if "" not in cases[0].classes:
            return cls(names=tuple(cases[0].classes), multi_label=True)
        return cls.from_names(cell for case in cases for cell in case.classes.values())

    @classmethod
    def from_names(cls, names: Iterable[str]) -> ClassSet:
        """Build a sorted single-label set in which each class keeps its first spelling.

        Raises:
            InputError: If there are more than `MAX_CLASSES` classes.

        Example:
            >>> ClassSet.from_names(["Benign", "10", "benign", "9", ""]).names
            ('9', '10', 'Benign')
        """
        spelling = {normalise_class_name(name): name for name in reversed(dict.fromkeys(names)) if name}
        if len(spelling) > MAX_CLASSES:
            raise InputError(f"The labels have {len(spelling)} distinct values; the limit is {MAX_CLASSES:,} classes.")
        return cls(names=tuple(name for _, name in sorted(spelling.items())), multi_label=False)

    @property
    def class_count(self) -> int:
        """The number of classes per cell, which is also the index that encodes a missing label."""
        return 2 if self.multi_label else len(self.names)

    @property
    def cell_count(self) -> int:
        """The number of label cells per case."""
        return len(self.names) if self.multi_label else 1

    @cached_property
    def _index_by_key(self) -> dict[tuple[float, str], int]:
        return {normalise_class_name(name): index for index, name in enumerate(self.names)}

    def get_index(self, name: str) -> int:
        """Return the index of the class `name` in any spelling, or raise `InputError` if there is no such class."""
        if (index := self._index_by_key.get(normalise_class_name(name))) is None:
            raise InputError(f"there is no class '{name}'. {suggest_alternative(name, self.names)}")
        return index

    def encode(self, cases: Sequence[Case]) -> NDArray[np.int64]:
        """Return the labels of `cases` as (case, cell) indices, with `class_count` for a missing label.

        Raises:
            InputError: If a class is unknown, or a multi-label cell is not a Boolean value.
        """
        labels, problems = np.full((len(cases), self.cell_count), self.class_count), []
        for row, case in zip(labels, cases, strict=True):
            for name, cell in case.classes.items():
                if cell and not self.multi_label:
                    row[0] = self.get_index(cell)
                elif cell.lower() not in BOOLEAN_VALUES:
                    problems.append(f"Case {case.id}: its 'label_{name}' is '{cell}'. Give 0 or 1, or leave it empty.")
                elif cell:
                    row[self.get_index(name)] = BOOLEAN_VALUES[cell.lower()]
        if problems:
            raise InputError(*problems)
        return labels

    def decode(self, row: Iterable[int]) -> dict[str, str]:
        """Convert one case's (cell,) indices to the form of `Case.classes`."""
        values = ("0", "1", "") if self.multi_label else (*self.names, "")
        return dict(zip(self.names if self.multi_label else [""], (values[index] for index in row), strict=True))

    def to_score_columns[Scores: Any](self, probabilities: Scores) -> Scores:
        """Convert a (case, class, cell) array or tensor of probabilities to (case, name)."""
        return cast(Scores, probabilities[:, 1] if self.multi_label else probabilities[..., 0])

    def format_labels(self, row: Iterable[int]) -> str:
        """Return the comma-separated class names of one case's (cell,) indices, or 'none'."""
        cells = self.decode(row)
        names = [name for name, cell in cells.items() if cell == "1"] if self.multi_label else [cells[""]]
        return ", ".join(names) or "none"
