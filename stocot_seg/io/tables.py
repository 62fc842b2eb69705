"""CSV files as people and spreadsheets save them, and Markdown tables."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from stocot_seg.core.errors import InputError, wrap_read_errors

type Row = dict[str, Any]
"""A row to be written: values by column name."""

_SEPARATORS = ",;\t|"
_MAX_HEADER_SEARCH_ROWS = 50
_FORMULA_PATTERN = re.compile(r"'*[=+\-@\t\r]")
_NUMBER_PATTERN = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True)
class Table:
    """The contents of a CSV file. Iteration yields `rows`.

    Attributes:
        rows: (line number, cells by column key). A key is the column's name in lower case, with one underscore for
            each run of spaces and underscores.
        column_names: The name of each column as it is in the file, by key.
    """

    rows: list[tuple[int, dict[str, str]]]
    column_names: dict[str, str]

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        return iter(self.rows)


def read_table(path: Path, score_header: Callable[[list[str]], int], expected: str) -> Table:
    """Read the rows below the header of a CSV file, skipping empty rows and repetitions of the header.

    Cells stay text, so an id such as 007 is preserved.

    Args:
        path: A UTF-8 file, separated by commas, semicolons, tabs or vertical bars.
        score_header: Scores a row by its column keys. The header is the first row, under any separator, with the
            highest score above 0.
        expected: Describes the header's columns, for the error message.

    Raises:
        InputError: If the file is not UTF-8 or has no header, a column is duplicated, or a row has too many cells.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    with wrap_read_errors(path, "CSV"):
        candidates = [
            (separator, index, _normalise_column_names(cells))
            for separator in _SEPARATORS
            for index, (_, cells) in enumerate(islice(_parse_rows(text, separator), _MAX_HEADER_SEARCH_ROWS))
        ]
        separator, index, keys = max(candidates, key=lambda candidate: score_header(candidate[2]), default=("", 0, []))
        if not score_header(keys):
            raise InputError(f"{path}: has no header row with {expected}. It starts with {text[:60]!r}.")
        (_, header), *rows = islice(_parse_rows(text, separator), index, None)
    if duplicates := {key for key in keys if key and keys.count(key) > 1}:
        raise InputError(f"{path}: the column '{min(duplicates)}' appears twice. Rename or delete one.")
    records = []
    for line, cells in rows:
        if any(cells[len(keys) :]):
            raise InputError(f"{path}, line {line}: has more cells than the header. Quote cells with {separator!r}.")
        # Comparing the first character first avoids normalising every row.
        if any(cells) and not (cells[0].casefold()[:1] == keys[0][:1] and _normalise_column_names(cells) == keys):
            padded_cells = [*map(_unescape_cell, cells), *[""] * len(keys)]
            records.append((line, {key: cell for key, cell in zip(keys, padded_cells, strict=False) if key}))
    return Table(records, dict(zip(keys, header, strict=True)))


def write_table(path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()) -> None:
    """Write a CSV file. Text that a spreadsheet would run as a formula is escaped with an apostrophe.

    Args:
        path: The file to write.
        rows: Values by column name. None, NaN and missing values become empty cells.
        columns: The first columns. Any other keys of `rows` follow, in order of appearance.
    """
    rows = list(rows)
    names = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_format_csv_cell, names))
        writer.writerows([_format_csv_cell(row.get(name)) for name in names] for row in rows)


def format_markdown_table(rows: Sequence[Mapping[str, object]]) -> str:
    """Format rows as a Markdown table, with markup escaped and without the columns that have no value.

    Example:
        >>> print(format_markdown_table([{"id": "a", "dice": 0.91234, "note": None}]), end="")
        | id | dice |
        | --- | --- |
        | a | 0.9123 |
    """
    names = list(dict.fromkeys(name for row in rows for name, value in row.items() if value is not None))
    lines: list[Sequence[object]] = [names, ["---"] * len(names), *([row.get(name) for name in names] for row in rows)]
    return "".join(f"| {' | '.join(map(_format_markdown_cell, cells))} |\n" for cells in lines)


def _parse_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Return an iterator over the line number and the stripped cells of each row."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)


def _normalise_column_names(names: list[str]) -> list[str]:
    return [re.sub(r"[\s_]+", "_", name.casefold()) for name in names]


def _format_markdown_cell(value: object) -> str:
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else " ".join(str(value).split())
    return re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", text)


def _format_csv_cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA_PATTERN.match(value) and not _NUMBER_PATTERN.fullmatch(value) else value
    return f"{value:.7g}" if isinstance(value, float) else str(int(value) if isinstance(value, bool) else value)


def _unescape_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA_PATTERN.match(cell) else cell
