"""Periodic checkpoints, and a checkpoint on SIGINT or SIGTERM."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from stocot_seg.training.checkpoints import Fold
from stocot_seg.training.loop import Callback, Step, Training

CHECKPOINT_INTERVAL_SECONDS = 60
SCORING_PASS_TIMEOUT_SECONDS = 20
"""How long a scoring pass may continue after a signal. On a large data set, one can take an hour."""
_RESUME_HINT = "Repeat the command with --resume to continue."


@contextmanager
def handle_interruptions(fold: Fold, training: Training) -> Iterator[Callback]:
    """Yield a callback that saves a checkpoint periodically, and after a signal saves one and stops.

    Raises:
        KeyboardInterrupt: From the callback or from a scoring pass, after SIGINT or SIGTERM in any process.
    """
    signal_times: list[float] = []
    processes, save_time = training.learners.processes, time.monotonic()

    def save_checkpoint(_: Step) -> None:
        nonlocal save_time
        is_stopping = processes.all_reduce_max(bool(signal_times))
        if processes.is_main and (is_stopping or time.monotonic() - save_time > CHECKPOINT_INTERVAL_SECONDS):
            fold.save_checkpoint(training)
            save_time = time.monotonic()
        if is_stopping:
            processes.all_gather_object(None)  # torchrun kills all processes once one exits, so wait for the file
            raise KeyboardInterrupt(f"Stopped after step {training.step}, and saved a checkpoint. {_RESUME_HINT}")

    def check_timeout(*_: object) -> None:
        if signal_times and time.monotonic() - signal_times[0] > SCORING_PASS_TIMEOUT_SECONDS:
            raise KeyboardInterrupt(f"Stopped during a scoring pass; up to a minute of steps is lost. {_RESUME_HINT}")

    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ():
            previous_handler = signal.signal(number, lambda *_: signal_times.append(time.monotonic()))
            stack.callback(signal.signal, number, previous_handler)
        for network in training.learners.averages:
            stack.enter_context(network.register_forward_pre_hook(check_timeout))
        yield save_checkpoint
