"""Estimating the noise in class labels during training."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from stocot_seg.auditing.transition import create_uniform_transition, estimate_transition
from stocot_seg.methods.batch import Batch
from stocot_seg.methods.linear_probe import compute_label_correlation, predict_leave_one_out
from stocot_seg.methods.losses import encode_one_hot
from stocot_seg.methods.noise_model import NoiseModel
from stocot_seg.methods.protocols import ClassData, LearnerGroup, MethodContext
from stocot_seg.methods.schedules import claim_scoring_pass

_FOLD_COUNT = 5
"""Each network has one of this many folds held out."""
_DEFAULT_END = 0.4
_SLIGHT_NOISE_RATE, _HEAVY_NOISE_RATE = 0.02, 0.25
_MARGIN_STANDARD_ERRORS = 1.5
"""Of two models that the held-out labels cannot tell apart by this margin, the simpler is the safer."""
_MAX_PROBED_CASES = 20_000
"""With more cases, the networks learn soon enough."""
_MIN_INTERVAL, _MAX_INTERVAL = 0.065, 0.125
"""Between scoring passes, as fractions of the budget. Within these limits they are an epoch apart."""


class NoiseEstimator:
    """Estimates the transition matrix of the label noise, unless the noise rate is given.

    A network agrees with the wrong labels that it has memorised. So a fold of the labels is held out from each network
    while the estimator is active, and only the predictions for that fold count.

    Args:
        context: The method's context.
        network_count: The number of networks.
        end: The progress at which estimation ends. It ends at `_DEFAULT_END` if the noise is slight.

    Attributes:
        held_out: (case, network) flags of the labels that are held out.
    """

    def __init__(self, context: MethodContext[ClassData], network_count: int = 2, end: float = _DEFAULT_END) -> None:
        settings, data, self._state = context
        self._data, self._known_rate, self._end = data, settings.noise_rate, end
        folds = torch.from_numpy(np.random.default_rng(settings.seed).permutation(len(data.labels)) % _FOLD_COUNT)
        self.held_out = (folds[:, None] == torch.arange(network_count)).to(data.trusted) & ~data.trusted[:, None]
        transition = create_uniform_transition(self._known_rate or 0, data.class_count, data.labels.shape[1])
        self._state["transition"] = torch.from_numpy(transition)
        self._model = NoiseModel(data, self._state["transition"], self._known_rate, None)

    @property
    def model(self) -> NoiseModel:
        """The current estimate. It follows the method's state, so also a restored checkpoint."""
        if self._model.transition is not self._state["transition"]:
            probe = self._state["probe"] if self._state.get("probe_leads") else None
            self._model = NoiseModel(self._data, self._state["transition"], self._known_rate, probe)
        return self._model

    def is_active(self, progress: float) -> bool:
        """Return whether the noise is still being estimated at `progress`."""
        end = self._end if self.model.rate > _SLIGHT_NOISE_RATE else _DEFAULT_END
        return self._known_rate is None and progress < end

    def get_visible_labels(self, network: int, batch: Batch, progress: float) -> Tensor:
        """Return the (batch, cell) flags of the labels that `network` may learn from."""
        return batch.is_labelled & ~(self.held_out[batch.cases, network, None] & self.is_active(progress))

    def prepare_step(self, learners: LearnerGroup, progress: float, epochs: float) -> None:
        """Renew the estimate from the networks' current predictions, if that is due."""
        self.fit_probe(learners, progress)
        if self.is_active(progress) and self.claim_scoring_pass(progress, epochs):
            folds = enumerate(flags.nonzero()[:, 0].cpu() for flags in self.held_out.T)
            self.estimate_noise([self._data.predict_cases(learners, network, cases) for network, cases in folds])

    def claim_scoring_pass(self, progress: float, epochs: float) -> bool:
        """Return whether a scoring pass is due, and if so record it as done."""

        def is_due(last_progress: float, last_epochs: float) -> bool:
            return progress - last_progress >= (_MIN_INTERVAL if epochs >= last_epochs + 1 else _MAX_INTERVAL)

        return claim_scoring_pass(self._state, progress, epochs, is_due)

    def fit_probe(self, learners: LearnerGroup, progress: float) -> None:
        """Fit the linear probe once, on the early features of networks that have not yet seen a label."""
        if self.is_active(progress) and "probe" not in self._state:
            labels = encode_one_hot(self._data.labels.cpu(), self._data.class_count)
            is_small = len(labels) <= _MAX_PROBED_CASES
            features = self._data.extract_features(learners, early=True) if is_small else torch.empty(0)
            probe = predict_leave_one_out(features, labels) if features.numel() else torch.zeros_like(labels)
            self._state["probe"] = learners.all_gather(probe)[: len(probe)]  # processes might round differently

    def estimate_noise(self, held_out_probabilities: list[Tensor]) -> None:
        """Renew the estimate from each network's (case, class, cell) probabilities for its held-out cases.

        The probe's estimate is taken instead if it finds heavy noise and the networks are not clearly better. So weak
        a model cannot tell slight noise from its own errors.
        """
        cases, probabilities = self.held_out.T.nonzero()[:, 1], torch.cat(held_out_probabilities)
        labels = self._data.labels[cases]
        one_hot = encode_one_hot(labels, self._data.class_count)
        margin = _MARGIN_STANDARD_ERRORS / max(int(one_hot.sum()), 1) ** 0.5
        probe_score = compute_label_correlation(self._state["probe"].to(one_hot.device)[cases], one_hot)
        candidates = (probabilities, self.model.add_noise(probabilities))
        network_score = max(compute_label_correlation(candidate, one_hot) for candidate in candidates)
        use_probe = probe_score > max(network_score - margin, margin) and self._probe_model.rate > _HEAVY_NOISE_RATE
        transition = self._probe_model.transition.clone() if use_probe else _fit_transition(probabilities, labels)
        self._state.update(transition=transition, probe_leads=torch.tensor(use_probe))

    @cached_property
    def _probe_model(self) -> NoiseModel:
        return NoiseModel(self._data, _fit_transition(self._state["probe"], self._data.labels), None, None)


def _fit_transition(probabilities: Tensor, labels: Tensor) -> Tensor:
    return torch.from_numpy(estimate_transition(probabilities.numpy(force=True), labels.numpy(force=True)))
