"""Co-Correcting (Liu, Li and Sun, 2021)."""

from torch import Tensor

from stocot_seg.methods.composed import ComposedMethod, ForwardPass
from stocot_seg.methods.label_store import SoftLabelStore
from stocot_seg.methods.noise_estimation import NoiseEstimator
from stocot_seg.methods.protocols import ClassData, MethodContext
from stocot_seg.methods.small_loss import SmallLossSelector


def create_co_correcting(context: MethodContext[ClassData]) -> ComposedMethod:
    """Assemble co-teaching where the networks agree with soft labels that follow them, from easy cases to hard."""
    selection, correcting = context.settings.selection, context.settings.correcting
    estimator = NoiseEstimator(context, correcting.networks)
    store = SoftLabelStore(context, estimator, curriculum=correcting.curriculum)

    def find_candidates(forward: ForwardPass, eta: float) -> Tensor:
        # Networks that learn only where they agree from the start may never come to agree on more.
        return forward.networks_agree | (selection.delay > 0 and eta < 1)

    selector = SmallLossSelector(selection, estimator, find_candidates, store.get_corrected_rates)
    return ComposedMethod(context, correcting.networks, store.compute_losses, selector, store, estimator)
