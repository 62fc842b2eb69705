"""From a verdict's strictness per structure to each voxel's selection: the interior rule.

Even a correct mask is uncertain at its boundary, so a voxel there has its structure's boundary strictness. In the
interior it has the higher interior strictness, but only against *other structures*: a model that sees background there
may just have missed a hard structure. Training applies the rule to batches, and the audit shows its expected result.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from stocot_seg.auditing.masks import CaseAudit
from stocot_seg.core.morphology import find_interior
from stocot_seg.core.settings import Selection

if TYPE_CHECKING:
    from torch import Tensor


def compute_voxel_strictness(strictness: Tensor, labels: Tensor, one_hot_labels: Tensor) -> tuple[Tensor, Tensor]:
    """Look up each voxel's strictness η.

    Args:
        strictness: (batch, 2, class), at the boundary and in the interior.
        labels: (batch, ...) class indices.
        one_hot_labels: The same, as (batch, class, ...).

    Returns:
        (batch, ...) η; and 1 where the interior rule raised it, so that background counts for the label, else 0.
    """
    boundary, interior = (strictness @ one_hot_labels.flatten(2)).unflatten(2, labels.shape[1:]).unbind(1)
    is_raised = (interior - boundary).sign_() * find_interior(labels, range(1, labels.ndim)).byte()
    return boundary.lerp(interior, is_raised), is_raised


def compute_selection_map(audit: CaseAudit, shape: tuple[int, ...], selection: Selection) -> NDArray[np.uint8]:
    """Return each voxel's probability, from 0 to 255, of keeping its given label, for a mask of `shape`."""
    evidence, strictness = audit.evidence, audit.verdict.strictness
    scaled_confidence = np.minimum(np.arange(256) / 255 / np.maximum(strictness, 1e-9)[..., None], 1)
    lookup = (255 * betainc(selection.alpha, selection.beta, scaled_confidence)).round().astype(np.uint8)
    lookup[strictness == 0] = 255
    is_raised = find_interior(evidence.given, evidence.axes) & (evidence.predicted != 0)
    selection_map = np.full(shape, 255, np.uint8)
    selection_map[evidence.box] = lookup[is_raised.view(np.uint8), evidence.given, evidence.confidence]
    return selection_map
