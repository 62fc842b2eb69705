"""Masks as the training loop and the methods see them."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from stocot_seg.auditing.evidence import Evidence
from stocot_seg.auditing.masks import open_mask_audit
from stocot_seg.core.arrays import IGNORE_INDEX
from stocot_seg.datasets.labels import LabelSet
from stocot_seg.io.output import write_atomically
from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.methods.protocols import LearnerGroup, State
from stocot_seg.metrics.overlap import compute_dice
from stocot_seg.report.figures import draw_selection
from stocot_seg.segmentation.examples import Correction, Example, load_examples
from stocot_seg.segmentation.patches import PatchSampler
from stocot_seg.segmentation.predictor import Predictor, merge_blocks
from stocot_seg.segmentation.statistics import MaskStatistics
from stocot_seg.segmentation.working_grid import get_working_spacing
from stocot_seg.tasks.protocol import TrainingDataFactory
from stocot_seg.training.run import Run

_DRAWN_PATCH_COUNT = 4


def load_training_data(statistics: MaskStatistics, run: Run[LabelSet]) -> TrainingDataFactory:
    """Preprocess all cases, into the run's cache if they exceed memory."""
    examples = load_examples(statistics, run.settings.plan, run.cache)
    validation = [example for example in examples if example.case.split == "validation"]
    return lambda is_training, device: SegmentationData(
        [example for example in examples if is_training(example.case)], validation, run, device
    )


class SegmentationData:
    """The implementation of `TrainingData` and `MaskData`: the `training` and `validation` examples of a run."""

    def __init__(
        self, training: Sequence[Example], validation: Sequence[Example], run: Run[LabelSet], device: torch.device
    ) -> None:
        self.training, self.validation, self._device = training, validation, device
        self._plan, self._labels = run.settings.plan, run.description.labels
        self.class_names, voxel_count = self._labels.names, sum(example.labels.size for example in training)
        self.epochs_per_batch = self._plan.batch * math.prod(self._plan.patch) / voxel_count
        sampling_device = device if device.type == "cuda" else torch.device("cpu")  # MPS shares the CPU's memory
        self._sampler = PatchSampler(training, self._plan, run.settings.augmentation, sampling_device)

    def sample_batch(self, rng: Generator, number: int) -> Batch:
        """Return random augmented patches."""
        return self._sampler(rng).to(self._device)

    def run_scoring_pass(self, learners: LearnerGroup, *, caution: float, correct: bool) -> Tensor:
        """Audit every training mask, store the corrections, and return the (case, 2, class) strictness."""
        predictor, spacing = Predictor(learners.get_model(), self._plan), get_working_spacing(self._plan)

        def load_case(example: Example) -> tuple[Evidence, bool]:
            blocks = predictor.predict_blocks(example.image, example.labels.shape)
            evidence = Evidence.from_blocks(example.labels[...], blocks, spacing=spacing, drawn_as=example.drawn_as)
            return evidence, example.case.trusted

        def compute_correction(index: int) -> Correction | None:
            if not (correct and audit.verdicts[index].flagged):
                return None
            labels = self.training[index].labels[...]
            return Correction.from_masks(labels, audit.audit_case(index).repair.applied_to(labels))

        with open_mask_audit(self.training, load_case, caution=caution, map_items=learners.map_items) as audit:
            corrections = learners.map_items(compute_correction, range(len(self.training)))
        for example, correction in zip(self.training, corrections, strict=True):
            example.set_correction(correction)
        return torch.tensor(np.stack([verdict.strictness for verdict in audit.verdicts]), dtype=torch.float32)

    def compute_validation_metrics(self, learners: LearnerGroup) -> dict[str, float]:
        """Return the mean Dice against the validation masks, which may be wrong."""
        predictor, indices = Predictor(learners.get_model(), self._plan), range(1, len(self.class_names))

        def score_example(example: Example) -> list[float]:
            labels, blocks = example.labels[...], predictor.predict_blocks(example.image, example.labels.shape)
            predicted = example.drawn_as[merge_blocks(blocks, np.empty_like(labels))]
            return [compute_dice((predicted == index) & (labels != IGNORE_INDEX), labels == index) for index in indices]

        scores = np.ma.masked_invalid(learners.map_items(score_example, self.validation))
        return {"validation_dice_against_noisy_masks": float(scores.mean(axis=0).mean())} if scores.count() else {}

    def get_state(self) -> State:
        """Return the current corrections, by example index."""
        corrections = (example.correction for example in self.training)
        return {str(index): torch.from_numpy(item.runs) for index, item in enumerate(corrections) if item}

    def restore_state(self, state: State) -> None:
        """Load what `get_state` returned."""
        for index, runs in state.items():
            self.training[int(index)].set_correction(Correction(runs.numpy()))

    def draw_step(self, path: Path, batch: Batch, outcome: Outcome) -> None:
        """Draw the patches with the most foreground, and of a 3D patch the slice with the most."""
        masks = {"given label": batch.labels, "prediction": torch.stack(outcome.log_p).exp().sum(dim=0).argmax(dim=1)}
        if (has_proposal := batch.proposals < batch.class_count).any():
            masks["correction"] = torch.where(has_proposal, batch.proposals, batch.labels)
        titles = ("rejected by network A", "rejected by network B")
        kept = {title: flags | ~batch.is_labelled for title, flags in zip(titles, outcome.kept, strict=False)}
        areas = ((torch.stack(list(masks.values())) > 0) & batch.is_labelled).sum(dim=(0, -2, -1))
        patches = areas.view(len(areas), -1).amax(dim=1).argsort(descending=True)[:_DRAWN_PATCH_COUNT]
        slices = (patches, areas[patches].argmax(dim=1)) if areas.ndim == 2 else (patches,)
        columns = [{title: item[slices].numpy(force=True) for title, item in group.items()} for group in (masks, kept)]
        path.parent.mkdir(exist_ok=True)
        with write_atomically(path) as temporary_path:
            images = batch.inputs.movedim(1, -3)[slices].numpy(force=True)
            draw_selection(temporary_path, images, columns[0], columns[1], self._labels)
