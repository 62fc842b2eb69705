"""A disk cache of preprocessed arrays, for training sets that do not fit in memory."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from stocot_seg.io.output import write_atomically

MAX_MEMORY_BYTES = 2 * 2**30
"""A training set that is larger after preprocessing is cached on disk."""


class DiskArray:
    """A read-only array in a file. Indexing reads only that region, and keeps nothing mapped in this process.

    Args:
        path: A `.npy` file in C order.

    Attributes:
        shape: As for a NumPy array.
        size: As for a NumPy array.
        dtype: As for a NumPy array.
    """

    def __init__(self, path: Path) -> None:
        mapped = np.load(path, mmap_mode="r")
        self.shape: tuple[int, ...] = mapped.shape
        self.size: int = mapped.size
        self.dtype, self._path, self._offset = mapped.dtype, path, mapped.offset

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.array(np.memmap(self._path, self.dtype, "r", self._offset, self.shape)[key])


type CachedArray = np.ndarray | DiskArray


@dataclass(frozen=True)
class ArrayCache:
    """Arrays that are computed from files, kept in memory or on disk.

    Attributes:
        directory: Where the entries are stored; None keeps the arrays in memory.
    """

    directory: Path | None

    @classmethod
    def for_size(cls, directory: Path, size_bytes: float) -> ArrayCache:
        """Create a cache that uses `directory` only if `size_bytes` exceeds `MAX_MEMORY_BYTES`."""
        return cls(directory if size_bytes > MAX_MEMORY_BYTES else None)

    def get_arrays(
        self, files: Iterable[Path], parameters: object, compute: Callable[[], Sequence[np.ndarray]]
    ) -> list[CachedArray]:
        """Return the result of `compute`, from disk if an entry for the same `files` and `parameters` exists.

        Args:
            files: The input files and directories. Their sizes and modification times are part of the cache key.
            parameters: Everything else on which the result depends. Its repr is part of the cache key.
            compute: Computes the arrays. It is always called if the cache has no directory.
        """
        if self.directory is None:
            return list(compute())
        stats = [entry.stat() for path in files for entry in (sorted(path.rglob("*")) if path.is_dir() else [path])]
        file_versions = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
        prefix = self.directory / hashlib.sha256(repr((file_versions, parameters)).encode()).hexdigest()
        if not Path(f"{prefix}-0.npy").exists():
            self.directory.mkdir(exist_ok=True)
            for index, array in reversed(list(enumerate(compute()))):  # array 0, written last, marks a complete entry
                with write_atomically(Path(f"{prefix}-{index}.npy")) as temporary_path:
                    np.save(temporary_path, np.ascontiguousarray(array))
        return [DiskArray(path) for path in takewhile(Path.exists, (Path(f"{prefix}-{n}.npy") for n in count()))]


def remove_cache(directory: Path) -> None:
    """Remove a cache's entries, and its directory unless that is a link or holds other files."""
    for entry in directory.glob("*"):
        if re.fullmatch(r"(\.partial-)?[0-9a-f]{64}-\d+\.npy", entry.name):
            entry.unlink()
    with suppress(OSError):
        directory.rmdir()
