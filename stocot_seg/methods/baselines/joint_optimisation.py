"""Joint optimisation of weights and labels (Tanaka et al., 2018)."""

import torch
from numpy.random import Generator
from torch import Tensor

from stocot_seg.methods import losses
from stocot_seg.methods.base import Method, predict_batch
from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.methods.protocols import ClassData, LearnerGroup, MethodContext
from stocot_seg.methods.schedules import claim_stage

_RELABEL_PROGRESS, _RESTART_PROGRESS = 0.33, 0.6
_MAX_AVERAGED_EPOCHS = 10
_ENTROPY_WEIGHT = 0.5


class JointOptimisation(Method[ClassData]):
    """Labels become the mean of the network's recent predictions; then a reinitialised network learns them."""

    network_count = 1

    def __init__(self, context: MethodContext[ClassData]) -> None:
        super().__init__(context)
        labels = losses.encode_one_hot(self.data.labels, self.data.class_count)
        self.state.update(labels=labels, recent=labels[None][:0], passes=torch.tensor(0), restarted=torch.tensor(False))
        self._prior = labels.sum(dim=0) / labels.sum(dim=(0, 1)).clamp_min(1)

    def prepare_step(self, learners: LearnerGroup, progress: float, epochs: float) -> None:
        """Record the predictions and relabel once per epoch, until the restart."""
        state, is_untrusted = self.state, ~self.data.trusted
        if progress < _RESTART_PROGRESS and claim_stage(state, "passes", int(epochs)):
            window = min(_MAX_AVERAGED_EPOCHS, max(int(epochs) // 2, 2))  # a short run's first epochs are too weak
            state["recent"] = torch.cat([state["recent"], self.data.predict_cases(learners, 0)[None]])[-window:]
            if progress >= _RELABEL_PROGRESS:
                state["labels"][is_untrusted] = state["recent"].mean(dim=0)[is_untrusted]
        if progress >= _RESTART_PROGRESS and claim_stage(state, "restarted", True):
            learners.reset_networks()

    def run_step(self, learners: LearnerGroup, batch: Batch, progress: float, rng: Generator) -> Outcome:
        """Train on the current labels; before the restart, with a prior and an entropy regulariser."""
        (log_p,), targets = predict_batch(learners, batch), self.state["labels"][batch.cases]
        loss = losses.average_losses(losses.compute_cross_entropy(log_p, targets), batch.is_labelled)
        if progress < _RESTART_PROGRESS:
            loss = loss + losses.compute_prior_divergence(log_p, self._prior)
            loss = loss + _ENTROPY_WEIGHT * losses.compute_entropy(log_p).mean()
        return Outcome(learners.step_optimisers(lambda _: loss), [log_p], [])

    def get_learning_rate(self, progress: float) -> float:
        """Return the peak rate until the restart, which prevents memorisation, and then the whole schedule."""
        if progress < _RESTART_PROGRESS:
            return self.settings.optimiser.learning_rate
        return super().get_learning_rate((progress - _RESTART_PROGRESS) / (1 - _RESTART_PROGRESS))

    def get_beliefs(self) -> Tensor:
        """Return the current (case, class, cell) soft labels."""
        return self.state["labels"]
