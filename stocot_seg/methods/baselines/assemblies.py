"""The baselines that are a choice of loss, selector and label store for `ComposedMethod`."""

import torch
from torch import Tensor

from stocot_seg.methods.batch import Batch
from stocot_seg.methods.composed import ComposedMethod, ForwardPass
from stocot_seg.methods.label_store import SoftLabelStore
from stocot_seg.methods.losses import compute_cross_entropy, encode_one_hot
from stocot_seg.methods.noise_estimation import NoiseEstimator
from stocot_seg.methods.protocols import ClassData, MethodContext
from stocot_seg.methods.schedules import compute_strictness
from stocot_seg.methods.small_loss import SmallLossSelector


def create_co_teaching(context: MethodContext[ClassData], *, plus: bool = False) -> ComposedMethod:
    """Assemble co-teaching (Han et al., 2018): each network passes its smallest losses to its peer.

    With `plus`, after the ramp it selects only where the networks disagree (Yu et al., 2019).
    """
    selection, estimator = context.settings.selection, NoiseEstimator(context)
    selector = SmallLossSelector(selection, estimator, lambda step, eta: not plus or eta < 1 or ~step.networks_agree)
    return ComposedMethod(context, selector=selector, noise_estimator=estimator)


def create_decoupling(context: MethodContext[ClassData]) -> ComposedMethod:
    """Assemble decoupling (Malach and Shalev-Shwartz, 2017): after a warm-up, step only on disagreements."""

    def select_disagreements(forward: ForwardPass) -> list[Tensor]:
        batch, is_warming_up = forward.batch, compute_strictness(forward.progress, context.settings.selection) < 1
        return [batch.is_labelled & (~forward.networks_agree | is_warming_up | batch.is_trusted)] * 2

    return ComposedMethod(context, selector=select_disagreements, min_kept_fraction=0.1)


def create_mentornet(context: MethodContext[ClassData]) -> ComposedMethod:
    """Assemble self-paced MentorNet (Jiang et al., 2018): keep losses under their moving 70th percentile."""

    def select_below_threshold(forward: ForwardPass) -> list[Tensor]:
        batch, losses = forward.batch, forward.losses[0].detach()
        all_losses = forward.learners.all_gather(losses.masked_fill(~batch.is_labelled, torch.nan))
        percentile = all_losses.nanquantile(0.7).nan_to_num().cpu()
        threshold = context.state["threshold"] = (context.state.get("threshold", percentile) + percentile) / 2
        is_warming_up = not compute_strictness(forward.progress, context.settings.selection)
        return [batch.is_labelled & ((losses <= threshold) | is_warming_up | batch.is_trusted)]

    return ComposedMethod(context, network_count=1, selector=select_below_threshold)


def create_bootstrapping(context: MethodContext[ClassData], *, hard: bool = False) -> ComposedMethod:
    """Assemble bootstrapping (Reed et al., 2015): targets mix the label with the prediction, or its `hard` argmax."""

    def compute_losses(log_p: Tensor, batch: Batch, progress: float) -> Tensor:
        label_weight = torch.where(batch.is_trusted, 1, 0.8 if hard else 0.95).unsqueeze(1)
        labels = label_weight * batch.one_hot_labels
        predicted = encode_one_hot(log_p.argmax(dim=1), batch.class_count) if hard else log_p.exp()
        return compute_cross_entropy(log_p, labels + (1 - label_weight) * predicted)

    return ComposedMethod(context, network_count=1, loss=compute_losses)


def create_pencil(context: MethodContext[ClassData]) -> ComposedMethod:
    """Assemble PENCIL (Yi and Wu, 2019): one network and soft labels, with no selection and no curriculum."""
    store = SoftLabelStore(context, estimator=None, curriculum=False)
    return ComposedMethod(context, network_count=1, loss=store.compute_losses, label_store=store)
