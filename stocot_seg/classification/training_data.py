"""Class labels as the training loop and the methods see them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from stocot_seg.classification.inputs import Inputs, create_inputs, prepare_sample
from stocot_seg.classification.predictor import Predictor
from stocot_seg.classification.statistics import ClassStatistics, load_sample
from stocot_seg.core.settings import Settings
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.datasets.traversal import map_cases
from stocot_seg.io.cache import ArrayCache, CachedArray
from stocot_seg.methods.batch import Batch
from stocot_seg.methods.protocols import LearnerGroup
from stocot_seg.tasks.protocol import TrainingDataFactory
from stocot_seg.training.loop import TrainingData
from stocot_seg.training.run import Run


@dataclass(frozen=True)
class LabelledInputs:
    """Samples with their (case, cell) `labels` and (case,) `trusted` flags."""

    inputs: Inputs
    labels: NDArray[np.int64]
    trusted: NDArray[np.bool_]


def load_training_data(statistics: ClassStatistics, run: Run[ClassSet]) -> TrainingDataFactory:
    """Preprocess all cases, into the run's cache if they exceed memory."""
    settings, plan, cases, channels = run.settings, run.settings.plan, statistics.dataset.cases, statistics.channels
    value_count = sum(math.prod(plan.patch if plan.dimensions > 1 else item.shape[1:]) for item in statistics.cases)
    cache = ArrayCache.for_size(run.cache, value_count * len(channels) * (1 if "8-bit" in plan.normalisation else 2))
    indices = {case.id: index for index, case in enumerate(cases)}

    def load_case(case: Case) -> CachedArray:
        index = indices[case.id]
        key = (statistics.cases[index].digest, channels, plan)
        return cache.get_arrays([], key, lambda: [prepare_sample(load_sample(statistics, index), plan)])[0]

    arrays, labels = [array for _, array in map_cases(cases, load_case)], statistics.labels.encode(cases)

    def select_cases(predicate: Callable[[Case], bool], device: torch.device) -> LabelledInputs:
        rows = [index for index, case in enumerate(cases) if predicate(case)]
        device = device if device.type == "cuda" else torch.device("cpu")  # MPS shares the CPU's memory
        inputs = create_inputs([arrays[row] for row in rows], plan, settings.augmentation, device)
        return LabelledInputs(inputs, labels[rows], np.array([cases[row].trusted for row in rows], bool))

    def create_data(is_training: Callable[[Case], bool], device: torch.device) -> TrainingData:
        validation = select_cases(lambda case: case.split == "validation", device)
        return ClassificationData(select_cases(is_training, device), statistics.labels, settings, device, validation)

    return create_data


@dataclass
class ClassificationData(TrainingData):
    """The implementation of `TrainingData` and `ClassData`. The methods keep all state, so it has none."""

    training: LabelledInputs
    classes: ClassSet
    settings: Settings
    device: torch.device
    validation: LabelledInputs | None = None

    def __post_init__(self) -> None:
        self.class_count = self.classes.class_count
        self.class_names = ["absent", "present"] if self.classes.multi_label else list(self.classes.names)
        self.labels = torch.from_numpy(self.training.labels).to(self.device)
        self.trusted = torch.from_numpy(self.training.trusted).to(self.device)
        self._batches_per_epoch = max(len(self.labels) // self.settings.plan.batch, 1)
        self.epochs_per_batch = 1 / self._batches_per_epoch

    def sample_batch(self, rng: Generator, number: int) -> Batch:
        """Return batch `number`. An epoch visits each case at most once, which the label stores rely on."""
        (epoch, index), size = divmod(number, self._batches_per_epoch), self.settings.plan.batch
        order = _shuffle_cases(self.settings.seed, epoch, len(self.labels))
        return self.create_batch(order[index * size : (index + 1) * size], rng)

    def create_batch(self, cases: Tensor, rng: Generator) -> Batch:
        """Return the cases with these indices, newly augmented."""
        inputs, labels = self.training.inputs.sample_augmented(cases.numpy(), rng).to(self.device), self.labels[cases]
        no_proposals = torch.full_like(labels, self.class_count)
        return Batch(inputs, labels, no_proposals, cases, self.class_count, self.trusted[cases, None])

    def predict_cases(self, learners: LearnerGroup, network: int, cases: Tensor | None = None) -> Tensor:
        """Return one weight-averaged network's (case, class, cell) probabilities for `cases`, or for all."""
        predictor = Predictor(learners.get_model(network), self.classes, learners.map_items)
        return predictor.predict_samples(self.training.inputs, None if cases is None else cases.numpy()).to(self.device)

    def extract_features(self, learners: LearnerGroup, *, early: bool = False) -> Tensor:
        """Return (case, feature) on the CPU: see `Model.extract_features`."""
        return Predictor(learners.get_model(), self.classes).extract_features(self.training.inputs, early=early)

    def compute_validation_metrics(self, learners: LearnerGroup) -> dict[str, float]:
        """Return the accuracy against the validation labels, which may be wrong."""
        if not (self.validation and len(labels := self.validation.labels)):
            return {}
        predictor = Predictor(learners.get_model(), self.classes, learners.map_items)
        is_correct = predictor.predict_samples(self.validation.inputs).argmax(dim=1).numpy() == labels
        return {"validation_accuracy_against_noisy_labels": float(is_correct[labels < self.class_count].mean())}


@lru_cache(maxsize=2)
def _shuffle_cases(seed: int, epoch: int, case_count: int) -> Tensor:
    return torch.from_numpy(np.random.default_rng([seed, epoch]).permutation(case_count))
