"""Finds the files of a layout by name."""

import re
from collections.abc import Iterator
from pathlib import Path

from stocot_seg.core.errors import InputError


def match_files(files: list[Path], pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """Yield each file whose entire name matches the regular expression `pattern` in any letter case, with the match."""
    return ((path, match) for path in files if (match := re.fullmatch(pattern, path.name, re.IGNORECASE)))


def find_label_file(data_path: Path, files: list[Path], pattern: str) -> Path:
    """Return the first of `files` that matches `pattern`, or raise `InputError` if there is none for `data_path`."""
    for path, _ in match_files(files, pattern):
        return path
    raise InputError(f"{data_path}: its label file is missing. Download it to the same directory.")
