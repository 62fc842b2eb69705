"""`noise` for class labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from stocot_seg.core.errors import InputError
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.datasets.manifest import get_label_columns
from stocot_seg.faults.classes import CLASS_FAULTS
from stocot_seg.io.tables import Row
from stocot_seg.tasks.noise import accepts_noise

LABEL_KIND = "class labels"
NOISE_KINDS = tuple(CLASS_FAULTS)


def plant_noise(
    dataset: Dataset, kind: str, rate: float, rng: np.random.Generator, out: Path
) -> tuple[list[Case], list[Row]]:
    """Return the cases with a fraction `rate` of their labels changed, and the answer key.

    Raises:
        InputError: If the data set is invalid, or `kind` does not suit its labels.
    """
    cases, problems, labels = list(dataset.cases), list(dataset.problems), ClassSet.from_cases(dataset.cases)
    if labels.multi_label != (kind == "cell") or labels.class_count < 2:
        problems.append(
            f"{dataset.source}: 'uniform' and 'bias' need a 'label' column with two classes or more; "
            "'cell' needs 'label_<class>' columns."
        )
    if problems:
        raise InputError(*problems)
    clean = labels.encode(cases)
    noisy, is_eligible = clean.copy(), (clean < labels.class_count) & np.array(list(map(accepts_noise, cases)))[:, None]
    noisy[is_eligible] = CLASS_FAULTS[kind](clean[is_eligible], labels.class_count, rate, rng)
    answers = [{"id": case.id, "fault": "none", **get_label_columns(case.classes, "true_label")} for case in cases]
    for index in np.flatnonzero((noisy != clean).any(axis=1)).tolist():
        cases[index], answers[index]["fault"] = replace(cases[index], classes=labels.decode(noisy[index])), kind
    return cases, answers
