"""What `compare` measures and draws for class labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from stocot_seg.classification.prediction import load_predictor, predict_cases
from stocot_seg.classification.scores import score_predictions
from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.io.output import write_atomically
from stocot_seg.report.charts import draw_embeddings
from stocot_seg.tasks.scores import MetricOptions
from stocot_seg.training.run import Run

_MAX_POINTS = 1000


def measure_label_errors(cases: Sequence[Case], truth: Sequence[Case], options: ReadOptions) -> list[float]:
    """Return the fraction of each case's cells that differs from its `truth`."""
    labels = ClassSet.from_cases([*cases, *truth])
    return list((labels.encode(cases) != labels.encode(truth)).mean(axis=1).tolist())


def score_corrections(audit: Path, truth: Dataset) -> dict[str, float | None]:
    """Return the accuracy of the corrected labels in the `audit` directory."""
    return {"corrected_label_accuracy": score_predictions(audit, truth, MetricOptions()).means["label_accuracy"]}


def get_paired_scores(row: Mapping[str, Any]) -> dict[str, float]:
    """Return whether the row's case was classified correctly."""
    return {"correct/": float(row["correct"])}


def draw_comparison(trials: Mapping[str, Path], test: Dataset, out: Path, device: str) -> None:
    """Write `features.png`: a t-SNE of each method's features for a random sample of the test cases."""
    labelled = [case for case in test.cases if any(case.classes.values())]
    cases = [labelled[index] for index in np.random.default_rng(0).permutation(len(labelled))[:_MAX_POINTS].tolist()]
    features, labels = {}, ClassSet.from_cases(cases)
    for name, directory in trials.items():
        run = Run.open(directory / "run")
        rows = predict_cases(run, cases, load_predictor(run, device, fold=0).extract_features)
        features[name] = np.stack([row for _, row in rows])
    with write_atomically(out / "features.png") as path:
        draw_embeddings(path, features, [labels.format_labels(row) for row in labels.encode(cases)])
