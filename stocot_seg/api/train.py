"""`train`."""

from collections.abc import Sequence
from pathlib import Path

from stocot_seg.api.tasks import resolve_task
from stocot_seg.core.errors import require_extra
from stocot_seg.core.settings import Config, PathArgument, create_budget, load_settings
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.tasks.training import train_run
from stocot_seg.training.loop import Callback
from stocot_seg.training.run import Run


def train(
    data: PathArgument,
    out: PathArgument,
    *,
    method: str | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    folds: int | None = None,
    config: Config = None,
    resume: bool = False,
    tensorboard: bool = False,
    callbacks: Sequence[Callback] = (),
) -> Run:
    """Train on masks or class labels of which some may be wrong.

    Arguments take precedence over `config`. What neither gives is planned from the data and the device.

    Args:
        data: A manifest, or a directory in a known layout. Its test cases are never read.
        out: A new or empty directory for the run.
        method: 'stocot' (the default), 'stocot-paper' or 'plain'; for class labels also 'co-correcting' and baselines.
        minutes: The training time, for all folds together.
        steps: The number of steps per fold, in place of `minutes`. With a seed, it reproduces a run.
        seed: The random seed; by default 0.
        folds: Train once per fold of the patients, so that `audit` scores each case with networks that never saw it.
        config: Settings: a YAML file, the name of a paper's config, or a mapping.
        resume: Continue an unfinished run in `out` from its last checkpoint.
        tensorboard: Also write the log for TensorBoard.
        callbacks: Each is called with a `Step` after every step; under torchrun, in the first process only.

    Returns:
        The run, with its `folder` and its planned `settings`.

    Raises:
        InputError: If the data or the settings have problems, `out` is in use, or the loss diverges.
        KeyboardInterrupt: After Ctrl-C or SIGTERM, once a checkpoint is saved.

    Example:
        >>> stocot_seg.train("phantoms", "new-run", steps=2).settings.plan.dimensions
        2
    """
    settings = load_settings(config, method=method, budget=create_budget(steps, minutes), seed=seed, folds=folds)
    if tensorboard:
        with require_extra("tensorboard"):
            from stocot_seg.training.tensorboard import create_tensorboard_callback

    def create_callbacks(directory: Path) -> Sequence[Callback]:
        return [*callbacks, create_tensorboard_callback(directory)] if tensorboard else callbacks

    dataset = open_dataset(Path(data), settings.data)
    return train_run(resolve_task(dataset), dataset, Path(out), settings, create_callbacks, resume=resume)
