"""Writing a copy of a data set with planted label noise."""

from pathlib import Path

from numpy.random import default_rng

from stocot_seg.core.errors import InputError, suggest_alternative
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.manifest import write_manifest
from stocot_seg.io.output import create_output_directory
from stocot_seg.io.tables import write_table
from stocot_seg.tasks.protocol import Task

_SYNONYMS = {"dilate": "dilation", "erode": "erosion", "mixed": "mix", "skipped": "skip"}
_SYNONYMS |= {"flip": "uniform", "symmetric": "uniform", "pair": "bias"}


def check_noise(task: Task, kind: str, rate: float) -> str:
    """Return the canonical name of `kind`, or raise `InputError` if it or `rate` is invalid for the task."""
    if not 0 <= rate <= 1:
        raise InputError(f"The noise rate is {rate}. Give a fraction from 0 to 1.")
    if (kind := _SYNONYMS.get(kind, kind)) not in task.NOISE_KINDS:
        hint = suggest_alternative(kind, task.NOISE_KINDS)
        raise InputError(f"The data set has {task.LABEL_KIND}, for which there is no kind of noise '{kind}'. {hint}")
    return kind


def accepts_noise(case: Case) -> bool:
    """Return whether noise may be planted in `case`: test cases and trusted cases keep their labels."""
    return case.split != "test" and not case.trusted


def write_noisy_dataset(task: Task, dataset: Dataset, out: Path, kind: str, rate: float, seed: int) -> Path:
    """Write the noisy copy and its `answers.csv` to the new directory `out`, and return its manifest."""
    kind = check_noise(task, kind, rate)
    with create_output_directory(out):
        cases, answers = task.plant_noise(dataset, kind, rate, default_rng(seed), out)
        write_manifest(out / "manifest.csv", cases)
        write_table(out / "answers.csv", answers)
    return out / "manifest.csv"
