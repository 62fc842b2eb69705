"""The default method for class labels."""

import torch
from numpy.random import Generator
from torch import Tensor

from stocot_seg.methods.base import Method, predict_batch
from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.methods.linear_probe import compute_label_correlation
from stocot_seg.methods.losses import compute_supervised_loss, encode_one_hot
from stocot_seg.methods.noise_estimation import NoiseEstimator
from stocot_seg.methods.protocols import ClassData, LearnerGroup, MethodContext
from stocot_seg.methods.schedules import compute_strictness
from stocot_seg.methods.selection import select_confident

_SCORING_END = 0.7
_MIN_PRIOR = 1e-3
"""Lets a label outweigh any prediction if the noise is slight."""


class StocotClassification(Method[ClassData]):
    """Stochastic co-teaching on the posterior probability that a label is right, given the estimated noise.

    The priors are the networks' predictions at the latest scoring pass. With clean labels the posterior is 1, however
    hard the case. A rejected label is replaced by the peer's posterior.
    """

    noise_estimator: NoiseEstimator

    def __init__(self, context: MethodContext[ClassData]) -> None:
        super().__init__(context)
        self.noise_estimator = estimator = NoiseEstimator(context, end=_SCORING_END)
        uniform = torch.ones_like(estimator.model.likelihoods).unsqueeze(1).repeat(1, 2, 1, 1) / self.data.class_count
        self.state.update(priors=uniform, improving=torch.tensor(True))

    def prepare_step(self, learners: LearnerGroup, progress: float, epochs: float) -> None:
        """Renew the priors for as long as they improve: late in a run, networks memorise wrong labels."""
        estimator, state = self.noise_estimator, self.state
        estimator.fit_probe(learners, progress)
        is_estimating = estimator.is_active(progress)
        needs_priors = progress < _SCORING_END and (is_estimating or state["improving"])
        if needs_priors and estimator.claim_scoring_pass(progress, epochs):
            latest = torch.stack([self.data.predict_cases(learners, network) for network in range(2)], dim=1)
            if is_estimating:
                state["improving"] = torch.tensor(self._score_priors(latest) >= self._score_priors(state["priors"]))
            if state["improving"]:
                state["priors"] = latest
            if is_estimating:
                estimator.estimate_noise([state["priors"][estimator.held_out[:, index], index] for index in range(2)])

    def run_step(self, learners: LearnerGroup, batch: Batch, progress: float, rng: Generator) -> Outcome:
        """Train each network on the labels that its peer kept, and on the peer's posterior for the others."""
        selection, log_p = self.settings.selection, predict_batch(learners, batch)
        priors = self._get_priors()[batch.cases].unbind(1)
        posteriors = [self._compute_posterior(prior, batch.cases) for prior in priors]
        confidences = [(posterior * batch.one_hot_labels).sum(dim=1) for posterior in posteriors]
        kept = [select_confident(item, compute_strictness(progress, selection), selection, rng) for item in confidences]

        def compute_loss(index: int) -> Tensor:
            peer, is_visible = 1 - index, self.noise_estimator.get_visible_labels(index, batch, progress)
            # Blend the posterior towards the prior as P(label is right) falls, so that noise is not memorised.
            soft_targets = priors[peer].lerp(posteriors[peer], confidences[peer].unsqueeze(1))
            targets = torch.where(kept[peer].unsqueeze(1), batch.one_hot_labels, soft_targets)
            return compute_supervised_loss(log_p[index], targets * is_visible.unsqueeze(1), dice_weight=0)

        return Outcome(learners.step_optimisers(compute_loss), log_p, kept)

    def get_beliefs(self) -> Tensor:
        """Return the (case, class, cell) posteriors under the mean of both networks' priors."""
        return self._compute_posterior(self._get_priors().mean(dim=1), slice(None))

    def _get_priors(self) -> Tensor:
        """Return (case, network, class, cell)."""
        probe = self.noise_estimator.model.probe_posteriors
        return self.state["priors"] if probe is None else probe[:, None].expand_as(self.state["priors"])

    def _score_priors(self, priors: Tensor) -> float:
        """Return how well each network's priors predict the labels that were held out from it."""
        held_out = self.noise_estimator.held_out
        labels = encode_one_hot(self.data.labels[held_out.nonzero()[:, 0]], self.data.class_count)
        return compute_label_correlation(self.noise_estimator.model.add_noise(priors[held_out]), labels)

    def _compute_posterior(self, prior: Tensor, cases: Tensor | slice) -> Tensor:
        joint = prior.clamp_min(_MIN_PRIOR) * self.noise_estimator.model.likelihoods[cases]
        return joint / joint.sum(dim=1, keepdim=True)
