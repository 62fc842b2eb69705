"""The default method for masks."""

from numpy.random import Generator
from torch import Tensor

from stocot_seg.auditing.strictness import compute_voxel_strictness
from stocot_seg.methods.base import Method, predict_batch, run_supervised_step
from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.methods.losses import compute_confidence, compute_supervised_loss, encode_one_hot
from stocot_seg.methods.protocols import LearnerGroup, MaskData
from stocot_seg.methods.schedules import claim_scoring_pass
from stocot_seg.methods.selection import select_confident


class StocotSegmentation(Method[MaskData]):
    """Stochastic co-teaching whose strictness η follows from an audit of each mask.

    Scoring passes audit the training set at fixed points of the budget. Between them, each network selects voxels for
    its peer against Beta thresholds scaled by η, and a rejected label is replaced by its correction or else dropped.
    """

    def prepare_step(self, learners: LearnerGroup, progress: float, epochs: float) -> None:
        """Run a scoring pass if one is due."""
        schedule = self.settings.review
        # A scoring pass costs a third of an epoch. Runs of few epochs need them less than two epochs apart.
        min_interval = min(max(epochs / max(progress, 1e-9) / 5, 0.5), 2)

        def is_due(last_progress: float, last_epochs: float) -> bool:
            return any(last_progress < at <= progress for at in schedule.at) and epochs >= last_epochs + min_interval

        if claim_scoring_pass(self.state, progress, epochs, is_due):
            caution = schedule.caution * max(0.0, 1 - progress / max(schedule.at))  # gross faults are flagged first
            self.state["etas"] = self.data.run_scoring_pass(learners, caution=caution, correct=schedule.correct)

    def run_step(self, learners: LearnerGroup, batch: Batch, progress: float, rng: Generator) -> Outcome:
        """Train each network on the labels that its peer kept and the corrections of the others."""
        dice_weight = self.settings.optimiser.dice_weight
        if "etas" not in self.state:
            return run_supervised_step(learners, batch, dice_weight)
        log_p = predict_batch(learners, batch)
        kept = self._select_voxels(learners, log_p, batch, rng.spawn(2))

        def compute_loss(index: int) -> Tensor:
            targets = batch.proposals + kept[1 - index] * (batch.labels - batch.proposals)  # `where` is slow on uint8
            return compute_supervised_loss(log_p[index], encode_one_hot(targets, batch.class_count), dice_weight)

        return Outcome(learners.step_optimisers(compute_loss), log_p, kept)

    def _select_voxels(
        self, learners: LearnerGroup, log_p: list[Tensor], batch: Batch, rngs: list[Generator]
    ) -> list[Tensor]:
        """Return, per network, the (batch, ...) flags of the labels that it keeps."""
        if not self.settings.review.select:
            return [(batch.proposals == batch.labels) | (batch.proposals >= batch.class_count)] * 2
        strictness = self.state["etas"][batch.cases].to(batch.labels.device)
        eta, background_weight = compute_voxel_strictness(strictness, batch.labels, batch.one_hot_labels)

        def select_voxels(index: int) -> Tensor:
            confidence = compute_confidence(log_p[index], batch.one_hot_labels)
            confidence.addcmul_(background_weight, log_p[index][:, 0].detach().exp())
            return select_confident(confidence, eta, self.settings.selection, rngs[index])

        return learners.map_networks(select_voxels)
