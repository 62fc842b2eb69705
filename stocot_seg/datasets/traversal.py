"""Applies a function to every case, collecting input errors so that all of them are reported together."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from stocot_seg.core.errors import InputError, collect_problems
from stocot_seg.datasets.case import Case

type ProgressCallback = Callable[[int, int], None]
"""Receives the number of completed items and the total number of items."""
_MAX_THREADS = min(4, os.cpu_count() or 1)
"""The number of cases that are read concurrently. Decompression releases the GIL, so threads help."""
_MAX_SMALL_FILE_BYTES = 50_000
"""Reading a file up to this size takes less time than dispatching it to a thread."""


def map_cases[Result](
    cases: Sequence[Case], func: Callable[[Case], Result], problems: list[str] | None = None, *, threaded: bool = True
) -> Iterator[tuple[Case, Result]]:
    """Apply `func` to each case, continuing past cases that raise `InputError`.

    Args:
        cases: The cases to process.
        func: The function to apply.
        problems: Receives the messages of failed cases, each prefixed with the case id. If None, they are raised.
        threaded: Whether to use a thread pool when the first case has large files.

    Yields:
        Each successful case with its result, in the order of `cases`.

    Raises:
        InputError: After the last case, if any case failed and `problems` is None.
    """

    def process_case(case: Case) -> tuple[list[tuple[Case, Result]], list[str]]:
        case_problems: list[str] = []
        with collect_problems(case_problems, f"Case {case.id}: "):
            return [(case, func(case))], []
        return [], case_problems

    failures = [] if problems is None else problems
    thread_count = _MAX_THREADS if threaded and cases and _has_large_files(cases[0]) else 1
    pool = ThreadPoolExecutor(thread_count)
    try:
        for results, case_problems in (pool.map if thread_count > 1 else map)(process_case, cases):
            failures += case_problems
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)
    if problems is None and failures:
        raise InputError(*failures)


def _has_large_files(case: Case) -> bool:
    paths = [] if case.item else [path for path in (*case.images.values(), *case.labels.values()) if path.exists()]
    return any(path.is_dir() or path.stat().st_size > _MAX_SMALL_FILE_BYTES for path in paths)


def report_progress[Item](items: Iterable[Item], total: int, progress: ProgressCallback | None) -> Iterator[Item]:
    """Yield `items`, calling `progress(completed_count, total)` after the consumer has handled each one."""
    for completed_count, item in enumerate(items, 1):
        yield item
        if progress:
            progress(completed_count, total)
