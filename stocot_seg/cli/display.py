"""Progress bars and results in the terminal."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from rich.table import Table

from stocot_seg.core.errors import InputError
from stocot_seg.core.settings import format_settings

if TYPE_CHECKING:
    from stocot_seg.api.check import CheckResult
    from stocot_seg.experiments.demo import DemoResult
    from stocot_seg.tasks.audit_output import Audit
    from stocot_seg.tasks.scores import Scores
    from stocot_seg.training.loop import Step

# No markup: case ids and label names are the user's text.
_stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_stderr = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _stderr.print(record.getMessage())


@contextmanager
def _show_progress(*columns: Any) -> Iterator[Progress]:
    """Show a bar on a terminal, with the package's log messages above it."""
    logger, handler, is_piped = logging.getLogger("stocot_seg"), _ConsoleHandler(), not _stderr.is_terminal
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with Progress(*columns, console=_stderr, transient=True, refresh_per_second=2, disable=is_piped) as bar:
            yield bar
    except KeyboardInterrupt as interruption:
        _stderr.print(str(interruption))
        raise
    finally:
        logger.removeHandler(handler)


@contextmanager
def track_cases(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a progress callback that shows how many cases are done."""
    with _show_progress(title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def track_training() -> Iterator[Callable[[Step], None]]:
    """Yield a training callback that shows the time left: as a bar, or in a log file as a line per tenth of the run."""
    with _show_progress(BarColumn(), TaskProgressColumn(), "{task.description}") as bar:
        task = bar.add_task("reading the data", total=None)

        def update_bar(step: Step) -> None:
            training, progress = step.training, step.training.progress
            row = training.log[-1] if training.log else {}
            remaining = timedelta(seconds=round(training.seconds * (1 - progress) / progress))
            metrics = f", loss {row['loss']:.3f}, rejected {row['rejected']:.1%}" if "loss" in row else ""
            text = f"{remaining} left, step {training.step}{metrics}"
            bar.update(task, total=1, completed=progress, description=text)
            if step.row and (progress == 1 or (bar.disable and len(training.log) % 5 == 0)):
                _stderr.print(f"{progress:4.0%} {text}")

        yield update_bar


def show_check(result: CheckResult) -> None:
    """Print the problems, the description, and the plan as YAML."""
    _stdout.print(str(InputError(*result.problems)) if result.problems else "No problems.")
    if result.found:
        _stdout.print("\nFound:\n" + "\n".join(f"  {name}: {text}" for name, text in result.found.items()))
    if result.settings:
        _stdout.print("\n# The plan. To change it, edit a copy and pass that as --config.")
        _stdout.print(format_settings(result.settings))
        if result.problems:  # they may have scrolled out of view
            _stdout.print(f"# Problems: {len(result.problems)}, listed at the top.")


def show_scores(scores: Scores) -> None:
    """Print the tables and notes of the scores' report."""
    for item in scores.report:
        _stdout.print(item if isinstance(item, str) else _create_table(item))


def _create_table(rows: list[dict[str, str]]) -> Table:
    table = Table(*rows[0], box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row.values())
    return table


def show_audit(audit: Audit, out: Path) -> None:
    """Print the summary and the five most suspect cases."""
    summary = audit.summary
    _stdout.print(
        f"{summary['flagged']} of {summary['cases']} cases need review; "
        f"about {summary['estimated_noise_rate']:.0%} of the {summary['of']} are wrong."
    )
    for case in audit.case_summaries[: min(5, summary["flagged"])]:
        _stdout.print(f"  {case.id}: {case.description}")
    _stdout.print(f"Open {out / 'report.html'} to review them.")


def show_demo(result: DemoResult, out: Path) -> None:
    """Print both methods' Dice, and how many planted faults the audit found."""
    flagged = {case.id for case in result.audit.case_summaries if case.flagged}
    _stdout.print("Test Dice after training on the noisy masks:")
    for method, dice in result.dice.items():
        _stdout.print(f"  {method:7} {dice:.3f}")
    _stdout.print(
        f"The audit found {len(flagged & result.planted)} of the {len(result.planted)} planted faults, "
        f"with {len(flagged - result.planted)} false positives."
    )
    show_audit(result.audit, out / "audit")
