"""From cases to a predictor's inputs, and from its probabilities to a table."""

from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import torch

from stocot_seg.classification.inputs import Inputs, create_inputs, prepare_sample
from stocot_seg.classification.networks import create_network_factory
from stocot_seg.classification.outputs import PREDICTIONS_FILE, write_class_table
from stocot_seg.classification.predictor import Predictor
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.datasets.samples import SampleReader
from stocot_seg.datasets.traversal import map_cases, report_progress
from stocot_seg.tasks.records import InferenceOptions
from stocot_seg.training.checkpoints import load_ensemble
from stocot_seg.training.run import Run

_CHUNK_SIZE = 512


def load_predictor(run: Run[ClassSet], device: str, fold: int | None = None, precision: str = "auto") -> Predictor:
    """Load the networks of one `fold` of a finished run, or of all folds."""
    return Predictor(load_ensemble(run, create_network_factory(run), device, fold, precision), run.description.labels)


def predict_cases(
    run: Run[ClassSet],
    cases: Sequence[Case],
    predict: Callable[[Inputs], torch.Tensor],
    problems: list[str] | None = None,
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each readable case's id and its row of `predict`, a method of a predictor.

    Problems go to `problems`, or else are raised at the end.
    """
    read_sample, settings = SampleReader(run.settings.data), run.settings

    def load_case(case: Case) -> np.ndarray:
        return prepare_sample(read_sample(case).match_channels(run.description.channels), settings.plan)

    for chunk in batched(map_cases(cases, load_case, problems), _CHUNK_SIZE, strict=False):
        arrays = [array for _, array in chunk]
        inputs = create_inputs(arrays, settings.plan, settings.augmentation, torch.device("cpu"), thorough=True)
        yield from zip((case.id for case, _ in chunk), predict(inputs).numpy(), strict=True)


def write_predictions(
    run: Run[ClassSet], dataset: Dataset, out: Path, options: InferenceOptions, problems: list[str]
) -> dict[str, Path]:
    """Write the readable cases to `predictions.csv` in `out`, and return that path by case id."""
    results = predict_cases(run, dataset.cases, load_predictor(run, options.device).predict_samples, problems)
    if rows := dict(report_progress(results, len(dataset.cases), options.progress)):
        scores = np.stack(list(rows.values()))
        write_class_table(out / PREDICTIONS_FILE, rows, run.description.labels, scores.argmax(axis=1), scores)
    return dict.fromkeys(rows, out / PREDICTIONS_FILE)
