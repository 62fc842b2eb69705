"""The training loop, which serves every method and both tasks."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
from numpy.random import Generator, default_rng
from torch import nn

from stocot_seg.core.errors import InputError
from stocot_seg.methods.base import Method
from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.methods.protocols import LearnerGroup, State
from stocot_seg.training.accumulator import LogRow, MetricAccumulator
from stocot_seg.training.devices import Compute
from stocot_seg.training.learners import Learners
from stocot_seg.training.processes import Processes

_LOG_ROW_COUNT = 50
_VALIDATION_COUNT = 5

type NetworkFactory = Callable[[], nn.Module]


class TrainingData(Protocol):
    """A training set as the loop sees it. The last three methods are optional for subclasses."""

    class_names: list[str]
    epochs_per_batch: float

    def sample_batch(self, rng: Generator, number: int) -> Batch:
        """Return batch `number`, counted over all processes."""

    def compute_validation_metrics(self, learners: LearnerGroup) -> LogRow:
        """Return the log's columns for the validation cases; none if there are no such cases."""

    def get_state(self) -> State:
        """Return what a checkpoint must store of the data."""
        return {}

    def restore_state(self, state: State) -> None:
        """Load what `get_state` returned."""
        return

    def draw_step(self, path: Path, batch: Batch, outcome: Outcome) -> None:
        """Write a figure of what the networks selected in a step, if there is one to draw."""
        return


@dataclass
class Training:
    """The state of a run in progress.

    Attributes:
        method: The method, whose `data` is the training set.
        learners: The networks.
        seed: The run's seed and the fold.
        step: The number of steps so far.
        seconds: The time that they took.
        log: The rows of `log.csv` so far.
    """

    method: Method[Any]
    learners: Learners
    seed: tuple[int, ...]
    step: int = 0
    seconds: float = 0.0
    log: list[LogRow] = field(default_factory=list)

    @classmethod
    def start(
        cls, method: Method[Any], create_network: NetworkFactory, compute: Compute, processes: Processes, fold: int = 0
    ) -> Training:
        """Initialise the networks of `method` from its seed and the `fold`."""
        seed, optimiser = method.settings.seed, method.settings.optimiser
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed * 1009 + fold)
            networks = [create_network() for _ in range(method.network_count)]
        optimiser = optimiser.model_copy(update={"averaging": optimiser.averaging and method.averages_weights})
        return cls(method, Learners(networks, optimiser, compute, processes), seed=(seed, fold))

    @property
    def data(self) -> TrainingData:
        """The training set."""
        return self.method.data  # type: ignore[no-any-return]

    @property
    def epochs(self) -> float:
        """The number of epochs so far, over all processes."""
        return self.step * self.learners.processes.count * self.data.epochs_per_batch

    @property
    def progress(self) -> float:
        """The fraction of the budget that is spent, from 0 to 1."""
        budget = self.method.settings.budget
        limits = ((self.step, budget.steps), (self.epochs + 1e-9, budget.epochs), (self.seconds / 60, budget.minutes))
        return min(1.0, next(spent / limit for spent, limit in limits if limit))


@dataclass(frozen=True)
class Step:
    """The argument of a callback, after each training step.

    Attributes:
        training: The run so far, with its `step`, `seconds`, `progress` and `log`.
        batch: The step's `inputs` and `labels`.
        outcome: Its `loss`, and per network `log_p` and the labels `kept`; None if the batch was skipped.
        row: The row that this step added to the log, fifty times a run; else None.
    """

    training: Training
    batch: Batch
    outcome: Outcome | None
    row: LogRow | None


type Callback = Callable[[Step], None]


def run_training(training: Training, callbacks: Sequence[Callback] = ()) -> None:
    """Train until the budget is spent. A batch's randomness depends only on the seed and the batch's number.

    Raises:
        InputError: If the loss diverges.
    """
    method, learners, data = training.method, training.learners, training.data
    processes, device = learners.processes, learners.compute.device
    start_time, metrics = time.perf_counter() - training.seconds, MetricAccumulator(data.class_names)
    with learners.partition_threads(), torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        while (progress := training.progress) < 1:
            method.prepare_step(learners, progress, training.epochs)
            learners.set_learning_rate(method.get_learning_rate(progress))
            number = training.step * processes.count + processes.rank
            learners.compute.set_seed(hash((*training.seed, number)))
            rng = default_rng([*training.seed, number])
            batch = data.sample_batch(rng, number)
            if (outcome := method.run_step(learners, batch, progress, rng)) is None:
                learners.synchronise_processes()
            metrics.add_step(batch, outcome)
            training.step += 1
            training.seconds, row = processes.all_reduce_max(time.perf_counter() - start_time), None
            if _crosses_interval(progress, training.progress, _LOG_ROW_COUNT):
                row, metrics = _compute_log_row(training, metrics, progress), MetricAccumulator(data.class_names)
                training.log.append(row)
            for callback in callbacks:
                callback(Step(training, batch, outcome, row))


def _compute_log_row(training: Training, metrics: MetricAccumulator, progress: float) -> LogRow:
    learning_rate = training.method.get_learning_rate(progress)
    row = {"step": training.step, "seconds": training.seconds, "learning_rate": learning_rate, **metrics.compute_row()}
    if training.learners.processes.all_reduce_max(not math.isfinite(row.get("loss", 0))):
        raise InputError(f"The loss diverged by step {training.step}. Lower 'optimiser.learning_rate'.")
    if estimator := training.method.noise_estimator:
        row["estimated_noise_rate"] = estimator.model.rate
    if _crosses_interval(progress, training.progress, _VALIDATION_COUNT):
        row |= training.data.compute_validation_metrics(training.learners)
    return row


def _crosses_interval(old_progress: float, progress: float, interval_count: int) -> bool:
    return int(progress * interval_count + 1e-9) > int(old_progress * interval_count + 1e-9) or progress == 1
