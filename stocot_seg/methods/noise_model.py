"""An estimate of the noise in class labels, with what methods derive from it."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from stocot_seg.auditing import transition as noise
from stocot_seg.methods.protocols import ClassData


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """How the labels of a training set came to be wrong.

    Attributes:
        data: The training set.
        transition: (cell, true, given) probabilities of each given label for each true class, on the CPU.
        known_rate: The noise rate, if the user gave it.
        probe: The linear probe's (case, class, cell) probabilities of the labels, if it outperforms the networks.
    """

    data: ClassData
    transition: Tensor
    known_rate: float | None
    probe: Tensor | None

    @cached_property
    def rate(self) -> float:
        """The fraction of wrong labels."""
        estimate = noise.estimate_noise_rate(self.transition.numpy(), self.data.labels.numpy(force=True))
        return estimate if self.known_rate is None else self.known_rate

    @cached_property
    def error_rates(self) -> Tensor:
        """(class, cell): the fraction that is wrong among the labels that name each class."""
        labels = self.data.labels.numpy(force=True)
        return self._to_tensor(noise.estimate_error_rates(self.transition.numpy(), labels).T)

    @cached_property
    def likelihoods(self) -> Tensor:
        """(case, class, cell): the probability of the given label if the case were of each class."""
        labels, trusted = self.data.labels.numpy(force=True), self.data.trusted.numpy(force=True)
        return self._to_tensor(noise.compute_likelihoods(self.transition.numpy(), labels, trusted))

    @cached_property
    def label_margin(self) -> float:
        """How much more often a label names the true class than the likeliest other, relative to their sum."""
        correct = self.transition.diagonal(dim1=1, dim2=2)
        runner_up = (self.transition - correct.diag_embed()).amax(dim=1)
        return float(((correct - runner_up) / (correct + runner_up).clamp_min(1e-6)).mean())

    @cached_property
    def probe_posteriors(self) -> Tensor | None:
        """(case, class, cell): the probe's probabilities of the true classes, to use in place of the networks'."""
        if self.probe is None:
            return None
        return self._to_tensor(noise.unmix_probabilities(self.probe.numpy(), self.transition.numpy()))

    def add_noise(self, probabilities: Tensor) -> Tensor:
        """Convert (case, class, cell) probabilities of the true classes to those of the given labels."""
        return torch.einsum("ntk,ktg->ngk", probabilities, self.transition.to(probabilities))

    def _to_tensor(self, array: object) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.data.labels.device)
