"""Reads and writes manifests: CSV files with a row per case."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, partial
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from stocot_seg.core.errors import InputError, suggest_alternative
from stocot_seg.datasets.case import Case, Split
from stocot_seg.io.arrays import is_array_file
from stocot_seg.io.formats import get_sample_stem, split_suffix
from stocot_seg.io.tables import Table, read_table, write_table

_COLUMN_ALIASES = {
    **dict.fromkeys(["images", "image_path", "image_file", "signal", "record"], "image"),
    **dict.fromkeys(["labels", "label_path", "label_file", "mask", "masks", "mask_path", "segmentation"], "label"),
    **dict.fromkeys(["class", "target"], "label"),
    **dict.fromkeys(["case_id", "case", "image_id"], "id"),
    **dict.fromkeys(["patient_id", "patientid", "subject", "subject_id"], "patient"),
}
SPLITS: dict[str, Split] = {
    **dict.fromkeys(["", "train", "training"], "train"),
    **dict.fromkeys(["validation", "val", "valid"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
"""The split that each accepted lower-case spelling denotes."""
BOOLEAN_VALUES = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "x"], True),
    **dict.fromkeys(["", "0", "0.0", "0,0", "false", "no", "n"], False),
}
"""The Boolean value that each accepted lower-case spelling denotes."""


def read_manifest(path: Path) -> tuple[list[Case], list[str], dict[str, str]]:
    """Read a manifest whose labels are either mask files or classes.

    In `label_<name>` columns that hold only positive marks, an empty cell means 0. If there are also explicit zeros,
    an empty cell is a missing label.

    Args:
        path: The CSV file. The paths in it are relative to its directory.

    Returns:
        The cases, a message for each invalid row, and the original spelling of each column name.

    Raises:
        InputError: If the file is unreadable, has no valid header or no rows, or has a misspelt column name.
    """
    cases, problems = [], []
    table = _read_manifest_table(path)
    rows, resolve = [row for _, row in table], cache(partial(_resolve_path, directory=path.parent))
    cells = {cell for row in rows for cell in _pop_column_group(dict(row), "label").values() if cell}
    has_classes = bool(cells) and not _has_mask_paths(cells, path.parent, all_distinct=len(cells) == len(rows))
    default = "0" if "label" not in rows[0] and all(BOOLEAN_VALUES.get(cell.lower()) for cell in cells) else ""
    names = {
        key: name[len("label") :].strip(" _") for key, name in table.column_names.items() if key.startswith("label_")
    }
    _assign_default_ids([row for row in rows if not row.get("id")])
    for line_number, row in table:
        class_cells = _pop_column_group(row, "label") if has_classes else {}
        classes = {names.get(f"label_{key}", key): cell or default for key, cell in class_cells.items()}
        try:
            cases.append(_parse_row(row, classes, resolve))
        except InputError as error:
            problems.append(f"{path}, line {line_number}: {error}")
    return cases, problems, table.column_names


def write_manifest(path: Path, cases: Iterable[Case]) -> None:
    """Write `cases` to the CSV file `path`, with paths relative to it and without columns that hold only defaults."""
    format_path = cache(partial(_format_relative_path, directory=path.parent.resolve()))
    rows = []
    for case in cases:
        optional = {
            "patient": case.patient,
            "split": case.split != "train" and case.split,
            "trusted": case.trusted,
            "series": case.series,
            "frame": case.frame,
            "item": case.item,
            "annotated": case.annotated is not None and (";".join(case.annotated) or "none"),
            "drawn_as": ";".join(f"{inner}={outer}" for inner, outer in case.drawn_as.items()),
        }
        non_default = {name: value for name, value in optional.items() if value}
        images = get_label_columns({name: format_path(file) for name, file in case.images.items()}, "image")
        masks = get_label_columns({name: format_path(file) for name, file in case.labels.items()})
        classes = get_label_columns(case.classes)
        rows.append({"id": case.id, **images, **masks, **classes, **non_default, **case.columns})
    write_table(path, rows)


def get_label_columns(cells: Mapping[str, str], prefix: str = "label") -> dict[str, object]:
    """Key `cells` by column name: `prefix` for the name '', and `prefix_<name>` for any other.

    Example:
        >>> get_label_columns({"": "benign"}), get_label_columns({"MI": "1"}, "true_label")
        ({'label': 'benign'}, {'true_label_MI': '1'})
    """
    return {f"{prefix}_{name}" if name else prefix: cell for name, cell in cells.items()}


def _read_manifest_table(path: Path) -> Table:
    """Read the table with its column aliases resolved.

    A near miss of an optional column's name is an error, because as a free column it would silently have no effect.
    """
    table = read_table(path, _score_header, "an 'image' column")
    if not table.rows:
        raise InputError(f"{path}: has a header but no cases. Add a row per case.")
    names = {key: key for key in table.rows[0][1]}
    for alias, name in _COLUMN_ALIASES.items():
        if alias in names and name not in names.values():
            names[alias] = name
    for name in {"patient", "split", "trusted"} - set(names.values()):
        if similar := get_close_matches(name, list(names), cutoff=0.8):
            raise InputError(f"{path}: has a column '{similar[0]}'. Rename it to '{name}', or to a less similar name.")
    return replace(table, rows=[(line, {names[key]: cell for key, cell in row.items()}) for line, row in table])


def _score_header(keys: list[str]) -> int:
    """Count known column names. A title such as 'Image list' may resemble one, but the header has more."""
    names = [_COLUMN_ALIASES.get(key, key) for key in keys if key]
    data_columns = [name for name in names if re.fullmatch(r"(image|label)(_[^,;\t|]+)?|p_[^,;\t|]+", name)]
    is_header = data_columns and (len(names) > 1 or data_columns == ["image"])
    return len(data_columns) + len({"image", "label", "id"} & set(names)) if is_header else 0


def _has_mask_paths(cells: set[str], directory: Path, *, all_distinct: bool) -> bool:
    """Return whether label cells are paths rather than classes.

    Classes repeat, so repeated cells need stronger evidence: a class may be the name of a directory, or contain a
    slash as 'ST/T change' does.
    """
    if all_distinct:
        return any(re.search(r"[/\\]|\.[a-zA-Z]", cell) or (directory / cell).exists() for cell in cells)
    if any(split_suffix(cell)[1] or (directory / cell).is_file() for cell in cells):
        return True
    return any(re.search(r"[/\\]", cell) and _resolve_path(cell, directory).exists() for cell in cells)


def _pop_column_group(row: dict[str, str], prefix: str) -> dict[str, str]:
    """Remove and return the cell `prefix` under the name '', or else the cells `prefix_<name>` by name."""
    if prefix in row:
        return {"": row.pop(prefix)}
    return {key.removeprefix(f"{prefix}_"): row.pop(key) for key in list(row) if key.startswith(f"{prefix}_")}


def _assign_default_ids(rows: list[dict[str, str]]) -> None:
    """Derive each row's id from its first file name and, if those names collide, from the directories that differ."""
    files = [_pop_column_group(dict(row), "image") or _pop_column_group(dict(row), "label") for row in rows]
    paths = [PureWindowsPath(next(iter(cells.values()), "") or "unnamed") for cells in files]
    names_collide = len({path.name for path in paths}) < len(set(paths))
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    common_depth = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    for row, path in zip(rows, paths, strict=True):
        stem = get_sample_stem("_".join(path.parts[common_depth:]) if names_collide else path.name)
        row["id"] = stem + "".join(f"_{key}{row[key]}" for key in ("frame", "item") if row.get(key))


def _parse_row(row: dict[str, str], classes: dict[str, str], resolve: Callable[[str], Path]) -> Case:
    """Build a case by removing the known cells from `row`. The remaining cells become its free columns."""
    images, labels = _pop_column_group(row, "image"), _pop_column_group(row, "label")
    has_data = images or classes or any(labels.values()) or any(key.startswith("p_") for key in row)
    if not (has_data and all(images.values())):
        raise InputError("its image cell is empty. Give the image's path, or delete the row.")
    if (frame := row.pop("frame", "")) and not re.fullmatch(r"0*[1-9]\d*([.,]0+)?", frame):
        raise InputError(f"its frame is '{frame}'. Give an integer, counted from 1.")
    annotated = _split_label_list(row.pop("annotated", ""))
    drawn_as = [item.partition("=") for item in re.split("[;,|]", row.pop("drawn_as", "")) if item.strip()]
    image_paths = {name: resolve(cell) for name, cell in images.items()}
    return Case(
        id=row.pop("id"),
        images=image_paths,
        labels={name: resolve(cell) for name, cell in labels.items() if cell},
        patient=row.pop("patient", ""),
        split=_pop_choice(row, "split", SPLITS),
        trusted=_pop_choice(row, "trusted", BOOLEAN_VALUES),
        series=row.pop("series", "") or None,
        frame=int(float(frame.replace(",", "."))) if frame else None,
        annotated=tuple(label for label in annotated if label.lower() != "none") if annotated else None,
        drawn_as={inner.strip(): outer.strip() for inner, _, outer in drawn_as},
        item=row.pop("item") or None if "item" in row and any(map(is_array_file, image_paths.values())) else None,
        columns=row,
        classes=classes,
    )


def _pop_choice[Value](row: dict[str, str], column: str, choices: Mapping[str, Value]) -> Value:
    if (cell := row.pop(column, "")).lower() not in choices:
        raise InputError(f"'{cell}' is not valid for '{column}'. {suggest_alternative(cell, filter(None, choices))}")
    return choices[cell.lower()]


def _split_label_list(cell: str) -> list[str]:
    """Split a list of labels. Whitespace separates numbers, but not the words of names."""
    separator = r"[;,|\s]+" if re.fullmatch(r"[\d;,|\s]+", cell) else "[;,|]"
    return [label.strip() for label in re.split(separator, cell) if label.strip()]


def _format_relative_path(file: Path, directory: Path) -> str:
    file = file.parent.resolve() / file.name
    return Path(os.path.relpath(file, directory) if file.anchor == directory.anchor else file).as_posix()


def _resolve_path(cell: str, directory: Path) -> Path:
    """Resolve a manifest's path on this system, allowing for Windows backslashes, letter case and drive letters.

    A path with a drive letter is assumed to have been copied along with the manifest, so its suffixes are tried below
    `directory`. A suffix must include the last directory, because masks have the same file names as images.
    """
    if (literal_path := directory / Path(cell.replace("\\", "/")).expanduser()).exists():
        return literal_path
    windows_path = PureWindowsPath(cell)
    for start in range(1, len(windows_path.parts) - 1) if windows_path.drive else [0]:
        matches = [directory]
        for part in windows_path.parts[start:]:
            entries = [entry for parent in matches if parent.is_dir() for entry in (*parent.iterdir(), parent / "..")]
            matches = [entry for entry in entries if entry.name.casefold() == part.casefold()]
        if len(matches) == 1:
            return matches[0]
    return literal_path
