"""Soft labels that are optimised together with the networks (PENCIL, Yi and Wu, 2019)."""

import math

import numpy as np
import torch
from torch import Tensor

from stocot_seg.methods.batch import Batch
from stocot_seg.methods.curriculum import LEVEL_COUNT, assign_levels
from stocot_seg.methods.losses import compute_cross_entropy, compute_entropy, encode_one_hot
from stocot_seg.methods.noise_estimation import NoiseEstimator
from stocot_seg.methods.protocols import ClassData, LearnerGroup, MethodContext
from stocot_seg.methods.schedules import claim_stage

_INITIAL_ODDS = 10
"""Of a given label against all others. With harder labels the divergence erases a class that is not yet learnt."""
_STEPS_TO_CONVERGE = 8
"""A label converges in about this many steps of size 1."""
_PENCIL_ALPHA = 0.4
_NOISE_RATES, _ALPHAS = (0.06, 0.15, 0.45), (1.05, 0.5, 0.15)
_ALPHA_PER_MARGIN = 0.7


class SoftLabelStore:
    """A table of label logits, with the loss that ties the networks to it.

    The run has three stages. Until `start` the networks learn the given labels. Until `end` the labels follow the
    predictions, one curriculum level after another. Then the networks are fine-tuned on the final labels.

    Args:
        context: The method's context.
        estimator: Sets α from the noise, unless the settings give it. Without one, α is PENCIL's.
        curriculum: Whether labels are corrected from easy cases to hard, or all from the start.
    """

    def __init__(
        self, context: MethodContext[ClassData], estimator: NoiseEstimator | None, *, curriculum: bool
    ) -> None:
        settings, self._data, self._state = context
        self._settings, self._estimator, self._curriculum = settings.correcting, estimator, curriculum
        self.start, self.end = self._settings.stages
        self._given = given = encode_one_hot(self._data.labels, self._data.class_count)
        logit = self._settings.first_logit or math.log(_INITIAL_ODDS * (self._data.class_count - 1))
        self._state.update(table=logit * given, levels=torch.zeros_like(self._data.labels))
        self._state.update(opened=torch.tensor(-1), changed=torch.zeros_like(given[0]))

    @property
    def logits(self) -> Tensor:
        """(case, class, cell)."""
        return self._state["table"]

    @property
    def alpha(self) -> float:
        """The weight of the given label. Another class must lead by this much probability for a label to flip."""
        if self._settings.alpha is not None:
            return self._settings.alpha
        noise = self._estimator and self._estimator.model
        return choose_alpha(noise.rate, noise.label_margin) if noise else _PENCIL_ALPHA

    def get_corrected_rates(self) -> Tensor | float:
        """Return the (class, cell) fractions of changed labels, which lower the noise rate unless it is given."""
        return self._state["changed"] if self._estimator and self._estimator.model.known_rate is None else 0

    def compute_losses(self, log_p: Tensor, batch: Batch, progress: float) -> Tensor:
        """Return one network's (batch, cell) losses in the stage at `progress`."""
        noise = self._estimator and self._estimator.model
        # Without noise the divergence gains nothing, and on a hard task it erases all but the most frequent class.
        if progress < self.start or (noise and noise.known_rate is None and not noise.rate):
            return compute_cross_entropy(log_p, batch.one_hot_labels)
        log_q = self.logits[batch.cases].log_softmax(dim=1)
        divergence = compute_cross_entropy(log_q, log_p.exp()) - compute_entropy(log_p)  # KL(p ‖ q)
        if progress >= self.end:
            return divergence
        compatibility = self.alpha * compute_cross_entropy(log_q, batch.one_hot_labels)
        return divergence + compatibility + self._settings.beta * compute_entropy(log_p)

    def prepare_step(self, learners: LearnerGroup, progress: float, epochs: float) -> None:
        """Open the next curriculum level for correction, if that is due."""
        level = min(math.floor(LEVEL_COUNT * (progress - self.start) / (self.end - self.start)), LEVEL_COUNT)
        is_first, labels = self._state["opened"] < 0, self._data.labels
        if not claim_stage(self._state, "opened", level):
            return
        if is_first and self._curriculum:
            levels = assign_levels(self._data.extract_features(learners).numpy(), labels.numpy(force=True))
            self._state["levels"] = learners.all_gather(torch.from_numpy(levels))[: len(levels)].to(labels)
        # A label steps once per epoch. A run of few epochs makes up for that with steps on all cases at once.
        epochs_per_level = epochs / progress * (self.end - self.start) / LEVEL_COUNT
        if (step_count := round(_STEPS_TO_CONVERGE / self._settings.step - epochs_per_level)) > 0:
            predicted = [self._data.predict_cases(learners, index) for index in range(len(learners.networks))]
            self._update_labels(torch.arange(len(labels)), torch.stack(predicted).mean(dim=0), step_count)
        changed = self._given * (self.logits.argmax(dim=1) != labels).unsqueeze(1)
        self._state["changed"] = changed.sum(dim=0) / self._given.sum(dim=0).clamp_min(1)

    def follow_predictions(self, learners: LearnerGroup, batch: Batch, log_p: list[Tensor], progress: float) -> None:
        """In the correction stage, step the labels of every process's batch towards the networks' mean prediction."""
        if self.start <= progress < self.end:
            predicted = torch.stack(log_p).detach().exp().mean(dim=0)
            self._update_labels(learners.all_gather(batch.cases), learners.all_gather(predicted), 1)

    def _update_labels(self, cases: Tensor, predicted: Tensor, step_count: int) -> None:
        if self._estimator and (probe := self._estimator.model.probe_posteriors) is not None:
            predicted = probe[cases]
        old_logits = logits = self.logits[cases]
        for _ in range(step_count):
            logits = step_label_logits(logits, predicted, self._given[cases], self.alpha, self._settings.step)
        is_open = (self._state["levels"][cases] <= int(self._state["opened"])) & ~self._data.trusted[cases, None]
        self.logits[cases] = torch.where(is_open.unsqueeze(1), logits, old_logits)


def choose_alpha(noise_rate: float, label_margin: float) -> float:
    """Return α: over 1 for slight noise, so that no label flips, and high while a label is informative."""
    return max(float(np.interp(noise_rate, _NOISE_RATES, _ALPHAS)), _ALPHA_PER_MARGIN * label_margin)


def step_label_logits(logits: Tensor, predicted: Tensor, given: Tensor, alpha: float, step_size: float) -> Tensor:
    """Take a gradient step on (case, class, cell) label logits. They converge to (predicted + α given) / (1 + α)."""
    soft_labels = logits.softmax(dim=1)
    return logits - step_size * ((soft_labels - predicted) + alpha * (soft_labels - given))
