"""A method for class labels that is assembled from a loss, a selector and a label store."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator
from torch import Tensor

from stocot_seg.methods.base import Method, predict_batch
from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.methods.label_store import SoftLabelStore
from stocot_seg.methods.losses import average_losses, compute_cross_entropy
from stocot_seg.methods.noise_estimation import NoiseEstimator
from stocot_seg.methods.protocols import ClassData, LearnerGroup, MethodContext


@dataclass(frozen=True)
class ForwardPass:
    """One step as a selector sees it. `log_p` is (batch, class, cell) and `losses` (batch, cell), per network."""

    learners: LearnerGroup
    batch: Batch
    progress: float
    log_p: list[Tensor]
    losses: list[Tensor]

    @property
    def networks_agree(self) -> Tensor:
        """(batch, cell) flags of the instances for which the networks predict the same class."""
        return self.log_p[0].argmax(dim=1) == self.log_p[-1].argmax(dim=1)


def _compute_label_losses(log_p: Tensor, batch: Batch, progress: float) -> Tensor:
    return compute_cross_entropy(log_p, batch.one_hot_labels)


@dataclass
class ComposedMethod(Method[ClassData]):
    """Each network steps on its mean loss over the instances that were selected by its peer, or by itself if alone.

    Attributes:
        context: Shared with the components.
        network_count: 1 or 2.
        loss: Maps one network's `log_p`, the batch and the progress to (batch, cell) losses. By default it is the
            cross-entropy of the given labels.
        selector: Returns the (batch, cell) flags of the instances that each network keeps. By default it keeps all.
        label_store: Soft labels that follow the predictions, if the method corrects labels.
        noise_estimator: If the other components need an estimate of the noise.
        min_kept_fraction: The summed loss is divided by at least this fraction of the batch.
    """

    context: MethodContext[ClassData]
    network_count: int = 2
    loss: Callable[[Tensor, Batch, float], Tensor] = _compute_label_losses
    selector: Callable[[ForwardPass], list[Tensor]] = lambda step: [step.batch.is_labelled] * len(step.losses)
    label_store: SoftLabelStore | None = None
    noise_estimator: NoiseEstimator | None = None
    min_kept_fraction: float = 0

    def __post_init__(self) -> None:
        super().__init__(self.context)

    def prepare_step(self, learners: LearnerGroup, progress: float, epochs: float) -> None:
        """Let the noise estimator and the label store do any work that is due."""
        if self.noise_estimator:
            self.noise_estimator.prepare_step(learners, progress, epochs)
        if self.label_store:
            self.label_store.prepare_step(learners, progress, epochs)

    def run_step(self, learners: LearnerGroup, batch: Batch, progress: float, rng: Generator) -> Outcome:
        """Compute the losses, select instances, step the networks, and update the label store."""
        log_p, estimator = predict_batch(learners, batch), self.noise_estimator
        losses = [self.loss(item, batch, progress) for item in log_p]
        kept = self.selector(ForwardPass(learners, batch, progress, log_p, losses))
        min_count = self.min_kept_fraction * batch.labels.numel() or 1

        def compute_loss(index: int) -> Tensor:
            is_visible = estimator.get_visible_labels(index, batch, progress) if estimator else True
            return average_losses(losses[index], kept[-1 - index] & is_visible, min_count)

        loss = learners.step_optimisers(compute_loss)
        if self.label_store:
            self.label_store.follow_predictions(learners, batch, log_p, progress)
        return Outcome(loss, log_p, kept)

    def get_learning_rate(self, progress: float) -> float:
        """Return the scheduled rate; once the label store is final, a tenth of the peak rate that decays to 0."""
        if self.label_store and progress >= (end := self.label_store.end):
            return self.settings.optimiser.learning_rate / 10 * (1 - progress) / (1 - end)
        return super().get_learning_rate(progress)

    def get_beliefs(self) -> Tensor | None:
        """Return the label store's (case, class, cell) soft labels, if there is one."""
        return self.label_store.logits.softmax(dim=1) if self.label_store else None
