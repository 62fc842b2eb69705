"""The interface of a method, and the steps that methods share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from numpy.random import Generator
from torch import Tensor

from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.methods.losses import compute_log_probabilities, compute_supervised_loss
from stocot_seg.methods.noise_estimation import NoiseEstimator
from stocot_seg.methods.protocols import LearnerGroup, MethodContext, State
from stocot_seg.methods.schedules import compute_learning_rate


class Method[Data](ABC):
    """A rule for training one network or a pair on noisy labels.

    Attributes:
        network_count: How many networks it trains.
        averages_weights: Whether predictions may come from a running average of the weights.
        noise_estimator: If the method estimates the noise in class labels.
    """

    network_count = 2
    averages_weights = True
    noise_estimator: NoiseEstimator | None = None

    def __init__(self, context: MethodContext[Data]) -> None:
        self.settings, self.data, self.state = context

    def prepare_step(self, learners: LearnerGroup, progress: float, epochs: float) -> None:  # noqa: B027
        """Do any work on the whole training set that is due before the next step, after `epochs` epochs."""

    @abstractmethod
    def run_step(self, learners: LearnerGroup, batch: Batch, progress: float, rng: Generator) -> Outcome | None:
        """Train on `batch`. Return None if it was skipped."""

    def get_learning_rate(self, progress: float) -> float:
        """Return the learning rate of the step at `progress`."""
        return compute_learning_rate(self.settings.optimiser, progress)

    def get_beliefs(self) -> Tensor | None:
        """Return the (case, class, cell) probabilities of the true classes, if the method corrects class labels."""
        return None

    def get_opinion(self) -> State:
        """Return what the audit of class labels takes from the method: its 'beliefs' and 'transition', if any."""
        transition = self.noise_estimator.model.transition if self.noise_estimator else None
        opinion = {"beliefs": self.get_beliefs(), "transition": transition}
        return {name: tensor.cpu() for name, tensor in opinion.items() if tensor is not None}

    def restore_state(self, state: State) -> None:
        """Load the `state` of a checkpoint, each tensor onto the device of the one that it replaces."""
        self.state.update({key: value.to(self.state.get(key, value).device) for key, value in state.items()})


type MethodFactory = Callable[[MethodContext[Any]], Method[Any]]


def predict_batch(learners: LearnerGroup, batch: Batch) -> list[Tensor]:
    """Return each network's (batch, class, ...) log-probabilities of the labels, with gradients."""
    return learners.map_networks(
        lambda index: compute_log_probabilities(learners.compute_logits(index, batch.inputs), batch.drawn_as)
    )


def run_supervised_step(learners: LearnerGroup, batch: Batch, dice_weight: float = 0) -> Outcome:
    """Train each network on every given label, by cross-entropy plus `dice_weight` times the Dice loss."""
    log_p, targets = predict_batch(learners, batch), batch.one_hot_labels
    loss = learners.step_optimisers(lambda index: compute_supervised_loss(log_p[index], targets, dice_weight))
    return Outcome(loss, log_p, [])
