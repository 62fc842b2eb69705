"""`compare`."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stocot_seg.api.tasks import resolve_task
from stocot_seg.core.errors import InputError
from stocot_seg.core.settings import Config, PathArgument, create_budget, load_settings, override_settings
from stocot_seg.datasets.layouts import open_split
from stocot_seg.experiments import tables
from stocot_seg.experiments.figures import draw_figures
from stocot_seg.experiments.runner import run_trial
from stocot_seg.experiments.trials import NO_NOISE, Trial, TrialGroups
from stocot_seg.io.output import read_versioned_json, require_empty_directory, write_atomically, write_json
from stocot_seg.io.tables import Row, write_table
from stocot_seg.tasks.noise import check_noise
from stocot_seg.tasks.protocol import Task
from stocot_seg.training.loop import Callback

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes:
        trials: One per run.
        results: The rows of `results.csv`: one per run.
        table: The rows of `table.csv`: one per noise and method.
        tests: The rows of `tests.csv`.
        markdown: The contents of `table.md`.
    """

    trials: list[Trial]
    results: list[Row]
    table: list[Row]
    tests: list[Row]
    markdown: str


def compare(
    data: PathArgument,
    out: PathArgument,
    *,
    test: PathArgument | None = None,
    methods: Sequence[str] | Mapping[str, Mapping[str, Any]] = ("plain", "stocot"),
    noise: Sequence[PathArgument] = (NO_NOISE,),
    seeds: Sequence[int] = (0, 1, 2),
    sweep: Mapping[str, Sequence[Any]] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    config: Config = None,
    callbacks: Sequence[Callback] = (),
) -> Comparison:
    """Train, score and audit every combination of method, noise and seed, and write tables and figures.

    The same call continues an interrupted comparison.

    Args:
        data: A data set whose labels count as correct.
        out: A new or empty directory, or that of a comparison to continue.
        test: Cases with correct labels; by default the test split of `data`.
        methods: Names of methods; or names of your own, each with its settings. All are tested against the first.
        noise: Each is 'none', 'kind:rate', or a data set with other labels for the same cases.
        seeds: The random seeds.
        sweep: Values by setting, such as `{"selection.alpha": [8, 32]}`. Each method runs with every combination.
        minutes: The training time of each run.
        steps: The number of steps of each run, in place of `minutes`.
        config: Settings for every run: a YAML file, the name of a paper's config, or a mapping.
        callbacks: Each is called with a `Step` after every training step.

    Returns:
        The `results` per run, their means in `table` and `markdown`, and the signed-rank `tests`.

    Raises:
        InputError: If an argument or the data have problems, or `out` holds anything but a comparison of these data.

    Example:
        >>> comparison = stocot_seg.compare("phantoms", "comparison", noise=["shift:0.5"], seeds=[0], steps=2)
        >>> [row["method"] for row in comparison.table]
        ['plain', 'stocot']
    """
    data, out, test_path = Path(data), Path(out), None if test is None else Path(test)
    base, sweep = load_settings(config, budget=create_budget(steps, minutes)), sweep or {}
    variants = methods if isinstance(methods, Mapping) else {name: {"method": name} for name in methods}
    points = [dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]
    trials = [
        Trial(str(kind), name, point, override_settings(base, {**variant, **point, "seed": seed}), data, test_path, out)
        for seed, kind, (name, variant), point in itertools.product(seeds, noise, variants.items(), points)
    ]
    task = _check_trials(trials)
    _claim_directory(out, {"format": 1, "data": str(data.resolve()), "test": test_path and str(test_path.resolve())})
    groups: TrialGroups = {}
    for number, trial in enumerate(trials, 1):
        logger.info(f"{number} of {len(trials)}: {trial.name}, noise {trial.noise_name}, seed {trial.settings.seed}.")
        run_trial(task, trial, callbacks)
        groups.setdefault((trial.noise_name, trial.name), []).append(trial)
    results = [trial.columns | {"seed": trial.settings.seed} | trial.result.metrics for trial in trials]
    table, tests = [tables.summarise_seeds(group) for group in groups.values()], tables.run_tests(groups)
    comparison = Comparison(trials, results, table, tests, tables.format_markdown(table, tests, list(sweep)))
    for name, rows in (("results.csv", results), ("table.csv", table), ("tests.csv", tests)):
        with write_atomically(out / name) as path:
            write_table(path, rows, ["noise", "method"])
    with write_atomically(out / "table.md") as path:
        path.write_text(comparison.markdown, encoding="utf-8")
    draw_figures(task, out, groups, table)
    return comparison


def _check_trials(trials: list[Trial]) -> Task:
    """Refuse invalid arguments before hours are spent on the first trials, and return the task."""
    if not trials or len({trial.directory for trial in trials}) < len(trials):
        raise InputError("Give one or more methods, kinds of noise and seeds, each once and under its own name.")
    dataset = open_split(trials[0].data, trials[0].settings.data, None)
    if trials[0].test:
        open_split(trials[0].test, trials[0].settings.data, None)
    elif all(case.split != "test" for case in dataset.cases):
        raise InputError(f"{trials[0].data}: has no test split. Give cases with correct labels as --test.")
    task = resolve_task(dataset)
    for trial in trials:
        task.get_method(trial.settings.method)
        if trial.planted_noise:
            check_noise(task, *trial.planted_noise)
        elif trial.noise != NO_NOISE and not Path(trial.noise).exists():
            raise InputError(f"Noise '{trial.noise}' is no file. Give 'none', KIND:RATE as in mix:0.4, or a manifest.")
    return task


def _claim_directory(out: Path, description: Row) -> None:
    if not (out / "compare.json").exists():
        require_empty_directory(out)
        out.mkdir(parents=True, exist_ok=True)
        write_json(out / "compare.json", description)
    elif (stored := read_versioned_json(out / "compare.json", max_version=1)) != description:
        raise InputError(f"{out}: compares on {stored['data']}, tested on {stored['test']}. Use a new directory.")
