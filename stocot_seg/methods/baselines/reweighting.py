"""Learning to reweight examples (Ren et al., 2018)."""

from collections.abc import Callable

import torch
from numpy.random import Generator
from torch import Tensor
from torch.autograd import forward_ad, grad

from stocot_seg.core.errors import InputError
from stocot_seg.methods.base import Method, predict_batch, run_supervised_step
from stocot_seg.methods.batch import Batch, Outcome
from stocot_seg.methods.losses import average_losses, compute_cross_entropy
from stocot_seg.methods.protocols import ClassData, LearnerGroup, MethodContext
from stocot_seg.methods.schedules import compute_strictness


class Reweighting(Method[ClassData]):
    """Weights each label by how much a step on it would lower the loss on the trusted cases.

    Raises:
        InputError: If no case is trusted.
    """

    network_count = 1

    def __init__(self, context: MethodContext[ClassData]) -> None:
        super().__init__(context)
        by_class = self.data.labels[:, 0].argsort(stable=True)
        self._trusted_cases = by_class[self.data.trusted[by_class]].cpu()
        if not len(self._trusted_cases):
            raise InputError("The method 'reweighting' needs some correct labels. Mark them in a 'trusted' column.")

    def run_step(self, learners: LearnerGroup, batch: Batch, progress: float, rng: Generator) -> Outcome:
        """Train on the weighted labels of `batch`, after a warm-up: untrained gradients are uninformative."""
        if not compute_strictness(progress, self.settings.selection):
            return run_supervised_step(learners, batch)
        # Sample evenly over the classes, or one that was drawn too often would dominate the reference gradient.
        offsets = torch.arange(len(batch.cases), dtype=torch.float64) + rng.random()
        cases = self._trusted_cases[(offsets * len(self._trusted_cases) / len(batch.cases)).long()]
        trusted = self.data.create_batch(cases, rng)
        trusted_losses = compute_cross_entropy(predict_batch(learners, trusted)[0], trusted.one_hot_labels)
        reference_loss = average_losses(trusted_losses, trusted.is_labelled)
        parameters: list[Tensor] = [item for item in learners.networks[0].parameters() if item.requires_grad]
        log_p, slopes = differentiate_along(lambda: predict_batch(learners, batch)[0], reference_loss, parameters)
        # Cross-entropy is linear in log_p, so this is each loss's gradient times the reference gradient.
        weights = compute_cross_entropy(slopes, batch.one_hot_labels).clamp_min(0)
        losses = compute_cross_entropy(log_p, batch.one_hot_labels)
        loss = learners.step_optimisers(lambda _: average_losses(losses, weights, min_count=1e-12))
        return Outcome(loss, [log_p], [weights > 0])


def differentiate_along(
    function: Callable[[], Tensor], loss: Tensor, parameters: list[Tensor]
) -> tuple[Tensor, Tensor]:
    """Return `function()` and its derivative along the gradient of `loss` in `parameters`, from one forward pass."""
    gradients = grad(loss, parameters, materialize_grads=True)
    with forward_ad.dual_level():
        with torch.no_grad():
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter.copy_(forward_ad.make_dual(parameter.clone(), gradient))
        values, slopes = forward_ad.unpack_dual(function())
    return values, slopes.detach()
