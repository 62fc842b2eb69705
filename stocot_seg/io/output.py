"""Output that never overwrites a user's file and never leaves a partial file, and versioned JSON."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from stocot_seg.core.errors import InputError, wrap_read_errors

INCOMPLETE_MARKER = ".unfinished"
"""The name of the file that marks a directory to which a command is still writing."""


def require_empty_directory(directory: Path) -> None:
    """Raise an `InputError` unless `directory` is absent or empty."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(f"{directory}: already exists, and is never overwritten. Choose a new or empty directory.")


@contextmanager
def create_output_directory(directory: Path) -> Iterator[Path]:
    """Yield `directory` to write to. If the block fails, undo its output, so that the command can be repeated.

    Raises:
        InputError: If `directory` exists and is not empty.
    """
    require_empty_directory(directory)
    existed = directory.exists()
    directory.mkdir(parents=True, exist_ok=True)
    (directory / INCOMPLETE_MARKER).touch(exist_ok=False)  # also excludes a second command that starts concurrently
    try:
        yield directory
    except BaseException:
        clear_directory(directory)
        if not existed:
            directory.rmdir()
        raise
    (directory / INCOMPLETE_MARKER).unlink()


def clear_directory(directory: Path) -> None:
    """Remove the contents of an incomplete output directory, `INCOMPLETE_MARKER` last."""
    for entry in sorted(directory.iterdir(), key=lambda entry: entry.name == INCOMPLETE_MARKER):
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry)
        else:
            entry.unlink()


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` atomically if the block succeeds."""
    temporary_path = path.with_name(f".partial-{path.name}")
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def escape_file_stem(case_id: str) -> str:
    """Percent-encode a case id as a file name that stays inside its directory on any system. Distinct ids stay so.

    Example:
        >>> escape_file_stem("../a")
        '%2E.%2Fa'
    """
    escaped = re.sub(r'[\\/:*?"<>|%\x00-\x1f]', lambda match: quote(match[0], safe=""), case_id)
    return re.sub(r"^\.", "%2E", escaped)


def write_json(path: Path, content: Any) -> None:
    """Write `content` atomically as indented UTF-8 JSON. Non-finite numbers raise a `ValueError`."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n", "utf-8")


def read_versioned_json(path: Path, max_version: int) -> dict[str, Any]:
    """Read a JSON object whose `format` key holds its version.

    Raises:
        InputError: If the file is not such an object, or if its version is above `max_version`.
    """
    with wrap_read_errors(path, "JSON with a 'format' number"):
        content: dict[str, Any] = json.loads(path.read_text(encoding="utf-8-sig"))
        if (version := content["format"]) > max_version:
            raise InputError(f"{path}: has format {version}; this release reads up to {max_version}. Upgrade it.")
    return content
