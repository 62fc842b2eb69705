"""`check`."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from stocot_seg.api.tasks import resolve_task
from stocot_seg.core.errors import collect_problems
from stocot_seg.core.settings import Config, PathArgument, Settings, load_settings
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.training.devices import Compute


@dataclass(frozen=True)
class CheckResult:
    """The result of `check`.

    Attributes:
        problems: Every problem, each with its remedy.
        found: A description of the readable cases, by title.
        settings: The settings that `train` would use; None if the problems prevent planning.
    """

    problems: tuple[str, ...]
    found: dict[str, str]
    settings: Settings | None


def check(data: PathArgument, *, config: Config = None) -> CheckResult:
    """Read every case, and list all problems at once, what was found, and the plan.

    Args:
        data: A manifest, or a directory in a known layout.
        config: Settings: a YAML file, the name of a paper's config, or a mapping.

    Returns:
        The `problems`, a description of what was `found`, and the planned `settings`.

    Raises:
        InputError: If `config` is invalid. Problems with the data are returned instead.

    Example:
        >>> result = stocot_seg.check("phantoms")
        >>> result.problems, result.found["cases"]
        ((), '12 train, 4 test')
    """
    settings, description, planned = load_settings(config), {}, None
    problems: list[str] = []
    with collect_problems(problems):
        dataset = open_dataset(Path(data), settings.data)
        task = resolve_task(dataset)
        statistics = task.collect_statistics(dataset)
        cases, channels = statistics.dataset.cases, statistics.channels
        problems += [*statistics.problems, *statistics.warnings]
        description = {
            "cases": ", ".join(f"{count} {split}" for split, count in Counter(case.split for case in cases).items()),
            "patients": str(len({case.group for case in cases})),
            "channels": ", ".join(channels) if all(channels) else str(len(channels)),
        } | task.describe_statistics(statistics)
        task.get_method(settings.method)
        planned = task.plan_run(settings, statistics, accelerated=Compute.select(settings.device).is_accelerated)
    return CheckResult(tuple(dict.fromkeys(problems)), description, planned)
