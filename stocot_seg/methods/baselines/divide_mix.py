"""DivideMix (Li, Socher and Hoi, 2020)."""

import torch
from numpy.random import Generator
from torch import Tensor

from stocot_seg.methods.base import Method, run_supervised_step
from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.methods.losses import average_losses, compute_cross_entropy, compute_prior_divergence, encode_one_hot
from stocot_seg.methods.protocols import ClassData, LearnerGroup, MethodContext
from stocot_seg.methods.schedules import claim_stage, compute_strictness

_TEMPERATURE = 0.5
_MIXUP_ALPHA = 4
_UNLABELLED_WEIGHT = 2.5
"""Of the squared error summed over the classes; the paper has 25 for its mean over ten classes."""


class DivideMix(Method[ClassData]):
    """Each network divides the labels into clean and noisy for its peer, which learns semi-supervised with mixup."""

    def __init__(self, context: MethodContext[ClassData]) -> None:
        super().__init__(context)
        is_labelled = self.data.labels < self.data.class_count
        self.state.update(clean=is_labelled.float().unsqueeze(1).repeat(1, 2, 1), divided=torch.tensor(-1))

    def prepare_step(self, learners: LearnerGroup, progress: float, epochs: float) -> None:
        """After the warm-up, divide the labels once per epoch."""
        if self._compute_ramp(progress) and claim_stage(self.state, "divided", int(epochs)):
            labels = encode_one_hot(self.data.labels, self.data.class_count)
            is_divided = labels.any(dim=1) & ~self.data.trusted[:, None]
            for index in range(2):
                losses = compute_cross_entropy(self.data.predict_cases(learners, index).clamp_min(1e-8).log(), labels)
                self.state["clean"][:, index][is_divided] = estimate_clean_probability(losses[is_divided])

    def run_step(self, learners: LearnerGroup, batch: Batch, progress: float, rng: Generator) -> Outcome:
        """Train on two augmented views of `batch`, mixed up, with guessed targets."""
        if not (ramp := self._compute_ramp(progress)):
            return run_supervised_step(learners, batch)
        inputs = torch.cat([batch.inputs, self.data.create_batch(batch.cases, rng).inputs])
        labels, clean = batch.one_hot_labels, self.state["clean"][batch.cases].unbind(1)

        @torch.no_grad()
        def predict_views(index: int) -> Tensor:
            return learners.compute_logits(index, inputs).softmax(dim=1).view(2, *labels.shape).mean(dim=0)

        predicted = learners.map_networks(predict_views)
        weight = abs(rng.beta(_MIXUP_ALPHA, _MIXUP_ALPHA) - 0.5) + 0.5
        order = torch.from_numpy(rng.permutation(len(inputs)))

        def compute_loss(index: int) -> Tensor:
            targets = guess_targets(labels, clean[1 - index], predicted[index], (predicted[0] + predicted[1]) / 2)
            targets, is_clean = targets.repeat(2, 1, 1), (clean[1 - index] > 0.5).repeat(2, 1)
            log_p = learners.compute_logits(index, inputs[order].lerp(inputs, weight)).log_softmax(dim=1)
            targets = targets[order].lerp(targets, weight)
            return (
                average_losses(compute_cross_entropy(log_p, targets), is_clean)
                + ramp * _UNLABELLED_WEIGHT * average_losses((log_p.exp() - targets).square().sum(dim=1), ~is_clean)
                + compute_prior_divergence(log_p, torch.full_like(labels[0], 1 / batch.class_count))
            )

        log_p = [item.clamp_min(1e-30).log() for item in predicted]
        return Outcome(learners.step_optimisers(compute_loss), log_p, [item > 0.5 for item in clean])

    def _compute_ramp(self, progress: float) -> float:
        """Return 0 in the warm-up. That includes the other methods' ramp, as a division cannot be gradual."""
        return compute_strictness(progress - self.settings.selection.ramp, self.settings.selection)


def estimate_clean_probability(losses: Tensor) -> Tensor:
    """Fit two Gaussians to the scaled (instance,) `losses`, and return each one's posterior for the lower."""
    from sklearn.mixture import GaussianMixture

    if len(losses.unique()) < 2:
        return torch.ones_like(losses)
    scaled = ((losses - losses.min()) / (losses.max() - losses.min())).cpu().double().numpy()[:, None]
    mixture = GaussianMixture(2, tol=1e-2, reg_covar=5e-4, random_state=0).fit(scaled)
    return torch.from_numpy(mixture.predict_proba(scaled)[:, mixture.means_.argmin()]).to(losses)


def guess_targets(labels: Tensor, clean_probability: Tensor, prediction: Tensor, pair_prediction: Tensor) -> Tensor:
    """Return sharpened (batch, class, cell) targets: a clean label refined by `prediction`, else `pair_prediction`."""
    weight = clean_probability.unsqueeze(1)
    refined = weight * labels + (1 - weight) * prediction
    sharpened = torch.where(weight > 0.5, refined, pair_prediction) ** (1 / _TEMPERATURE)
    return sharpened / sharpened.sum(dim=1, keepdim=True)
