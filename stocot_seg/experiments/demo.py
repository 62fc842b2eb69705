"""`demo`, and its generated data."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stocot_seg.api import audit, datasets, evaluate, predict, train
from stocot_seg.core.geometry import Grid
from stocot_seg.core.settings import PathArgument
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.description import DESCRIPTION_FILE
from stocot_seg.datasets.manifest import write_manifest
from stocot_seg.faults.phantoms import PHANTOM_LABEL_NAMES, generate_heart_phantom
from stocot_seg.io.formats import write_volume
from stocot_seg.io.output import require_empty_directory, write_json
from stocot_seg.io.tables import read_table
from stocot_seg.io.volume import Volume
from stocot_seg.tasks.audit_output import Audit
from stocot_seg.training.loop import Callback

logger = logging.getLogger(__name__)

_NOISE_RATE = 0.6


@dataclass(frozen=True)
class DemoResult:
    """The result of `demo`.

    Attributes:
        dice: On clean test masks, by method.
        audit: Of the default method's run.
        planted: The ids of the cases whose masks have a planted fault.
    """

    dice: dict[str, float | None]
    audit: Audit
    planted: set[str]


def demo(out: PathArgument = "stocot-demo", *, steps: int = 1200, callbacks: Sequence[Callback] = ()) -> DemoResult:
    """Run the whole workflow on generated hearts with planted faults: `plain` against the default, then an audit.

    Args:
        out: A new or empty directory.
        steps: The length of each of the two runs.
        callbacks: Each is called with a `Step` after every training step.

    Returns:
        The test `dice` by method, the `audit`, and the ids of the `planted` faults.

    Raises:
        InputError: If `out` is in use.

    Example:
        >>> sorted(stocot_seg.demo("demo", steps=2).dice)
        ['plain', 'stocot']
    """
    out, dice = Path(out), {}
    require_empty_directory(out)
    logger.info(f"Generating phantoms, and planting faults in {_NOISE_RATE:.0%} of the training masks.")
    data = datasets.noise(write_phantoms(out / "clean"), out / "noisy", kind="mix", rate=_NOISE_RATE)
    for method, name in (("plain", "plain"), ("stocot", "run")):
        train.train(data, out / name, method=method, steps=steps, callbacks=callbacks)
        predict.predict(out / name, data, out / f"{name}-predictions", split="test")
        dice[method] = evaluate.evaluate(out / f"{name}-predictions", data, out / f"{name}-scores", split="test").dice
    answers = read_table(data.with_name("answers.csv"), lambda keys: "fault" in keys, "'fault'")
    planted = {row["id"] for _, row in answers if row["fault"] != "none"}
    return DemoResult(dice, audit.audit(out / "run", out / "audit"), planted)


def write_phantoms(out: PathArgument, *, training: int = 80, test: int = 40, seed: int = 0) -> Path:
    """Write a data set of generated 64×64 short-axis hearts with correct masks.

    Args:
        out: A new or empty directory.
        training: The number of training cases.
        test: The number of test cases.
        seed: The random seed.

    Returns:
        The path of the manifest.

    Raises:
        InputError: If `out` is in use.

    Example:
        >>> stocot_seg.write_phantoms("hearts", training=4, test=2).name
        'manifest.csv'
    """
    out, rng, cases = Path(out), np.random.default_rng(seed), []
    require_empty_directory(out)
    for index in range(training + test):
        image, mask = (out / directory / f"phantom-{index:03d}.png" for directory in ("images", "labels"))
        for path, pixels in zip((image, mask), generate_heart_phantom(rng), strict=True):
            write_volume(path, Volume(pixels.T[None, ..., None], Grid.from_pixels((*pixels.T.shape, 1)), ".png"))
        cases.append(Case(image.stem, {"": image}, {"": mask}, split="train" if index < training else "test"))
    values = {name: value for value, name in PHANTOM_LABEL_NAMES.items()}
    write_json(out / DESCRIPTION_FILE, {"labels": {"background": 0} | values})
    write_manifest(out / "manifest.csv", cases)
    return out / "manifest.csv"
