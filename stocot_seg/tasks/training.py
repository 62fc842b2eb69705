"""Training the folds of a run."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from stocot_seg.core.settings import Settings
from stocot_seg.datasets.case import Dataset
from stocot_seg.io.cache import remove_cache
from stocot_seg.report.recorder import Recorder
from stocot_seg.tasks.protocol import Task
from stocot_seg.tasks.run_setup import open_run, reopen_run
from stocot_seg.training.checkpoints import Fold
from stocot_seg.training.devices import Compute
from stocot_seg.training.interruptions import handle_interruptions
from stocot_seg.training.loop import Callback, Training, run_training
from stocot_seg.training.processes import join_process_group
from stocot_seg.training.run import Run

logger = logging.getLogger(__name__)


def train_run(
    task: Task,
    dataset: Dataset,
    out: Path,
    requested: Settings,
    create_callbacks: Callable[[Path], Sequence[Callback]],
    *,
    resume: bool,
) -> Run:
    """Train every unfinished fold of the run in `out`.

    Args:
        task: The task of `dataset`.
        dataset: The cases.
        out: The run directory.
        requested: The settings that the user gave.
        create_callbacks: Maps a fold's directory to the callbacks of the main process.
        resume: Whether to continue a run that exists.
    """
    task.get_method(requested.method)
    processes = join_process_group()
    prepared = processes.run_on_main(partial(open_run, task, dataset, out, requested, resume=resume))
    prepared = prepared or reopen_run(task, dataset, out, requested)
    run, settings = prepared.run, prepared.run.settings
    device = requested.device if "device" in requested.model_fields_set else settings.device
    compute = Compute.select(device, settings.precision)
    unfinished = [index for index in range(settings.folds) if not Fold(run, index).weights.exists()]
    for index in processes.all_gather_object(unfinished)[0]:
        fold, method = Fold(run, index), prepared.create_method(index, compute)
        callbacks: list[Callback] = []
        training = Training.start(method, prepared.create_network, compute, processes, index)
        if fold.checkpoint.exists():
            fold.restore_checkpoint(training)
        if processes.is_main:
            fold.directory.mkdir(exist_ok=True)
            callbacks = [Recorder(fold.directory), *create_callbacks(fold.directory)]
            logger.info(
                f"Training '{settings.method}' in {settings.plan.dimensions}D on {compute}, with batches of "
                f"{settings.plan.batch} inputs of {'x'.join(map(str, settings.plan.patch))}"
                f"{f' in each of {processes.count} processes' * (processes.count > 1)}."
            )
        with handle_interruptions(fold, training) as save_checkpoint:
            run_training(training, [*callbacks, save_checkpoint])
            processes.run_on_main(partial(fold.save_model, training))
    if processes.is_main:
        remove_cache(run.cache)
    return run
