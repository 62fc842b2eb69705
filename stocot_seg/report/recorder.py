"""The callback that keeps a run's log and figures up to date."""

import time
from pathlib import Path

from stocot_seg.io.output import write_atomically
from stocot_seg.io.tables import write_table
from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.report.figures import draw_curves
from stocot_seg.training.loop import Step

_FIGURE_COUNT = 8
_MIN_INTERVAL_SECONDS = 20
"""Between figures, which take about half a second to draw."""


class Recorder:
    """Writes `log.csv`, `curves.png` and the task's figures under `selection/` to `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._drawn_time, self._drawn_count = time.monotonic(), 0
        self._latest_step: tuple[Batch, Outcome] | None = None

    def __call__(self, step: Step) -> None:
        """Write the log if `step` added a row, and the figures up to eight times a run."""
        training = step.training
        if step.outcome:
            self._latest_step = step.batch, step.outcome
        if not step.row:
            return
        with write_atomically(self._directory / "log.csv") as path:
            write_table(path, training.log, ["step", "seconds", "learning_rate", "loss"])
        due_count = int(training.progress * _FIGURE_COUNT)
        is_due = due_count > self._drawn_count and time.monotonic() - self._drawn_time > _MIN_INTERVAL_SECONDS
        if is_due or due_count == _FIGURE_COUNT:
            with write_atomically(self._directory / "curves.png") as path:
                draw_curves(path, training.log, training.data.class_names)
            if self._latest_step:
                path = self._directory / "selection" / f"step-{training.step:06d}.png"
                training.data.draw_step(path, *self._latest_step)
            self._drawn_time, self._drawn_count = time.monotonic(), due_count
