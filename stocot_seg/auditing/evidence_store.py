"""Compressed storage for the evidence of all cases, which is needed again once they have been compared."""

import pickle
import threading
import zlib
from io import SEEK_END
from typing import IO

from stocot_seg.auditing.evidence import Evidence


class EvidenceStore:
    """Thread-safe storage of evidence by case index, in a temporary binary `file`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()
        self._extents: dict[int, tuple[int, int]] = {}

    def __setitem__(self, index: int, evidence: Evidence) -> None:
        compressed = zlib.compress(pickle.dumps(evidence), 1)
        with self._lock:
            self._extents[index] = self._file.seek(0, SEEK_END), self._file.write(compressed)

    def __getitem__(self, index: int) -> Evidence:
        offset, length = self._extents[index]
        with self._lock:
            self._file.seek(offset)
            compressed = self._file.read(length)
        evidence: Evidence = pickle.loads(zlib.decompress(compressed))
        return evidence
