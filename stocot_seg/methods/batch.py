"""The input and the result of one training step."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from stocot_seg.methods.losses import encode_one_hot


@dataclass(frozen=True)
class Batch:
    """Augmented samples with their labels.

    Attributes:
        inputs: (batch, channel, ...).
        labels: (batch, ...) given class indices. An index of `class_count` or more means "no label".
        proposals: The targets that replace rejected labels: the latest scoring pass's correction, or "no label".
        cases: (batch,) indices into the training set.
        class_count: The number of classes.
        trusted: (batch, 1) flags of the cases whose class labels are never rejected or changed.
        placements: (batch, 4, 4) maps from a position relative to the patch centre to a voxel of the case.
        drawn_as: (batch, class) if some classes were not annotated: see `compute_log_probabilities`.
    """

    inputs: Tensor
    labels: Tensor
    proposals: Tensor
    cases: Tensor
    class_count: int
    trusted: Tensor | bool = False
    placements: Tensor | None = None
    drawn_as: Tensor | None = None

    @cached_property
    def one_hot_labels(self) -> Tensor:
        """(batch, class, ...), all zero where there is no label."""
        return encode_one_hot(self.labels, self.class_count)

    @property
    def is_labelled(self) -> Tensor:
        """(batch, ...) flags of the instances that have a label."""
        return self.labels < self.class_count

    @property
    def is_trusted(self) -> Tensor:
        """(batch, ...) flags of the labelled instances of trusted cases."""
        return self.is_labelled & self.trusted

    def to(self, device: torch.device) -> Batch:
        """Return the batch with the tensors that a step computes on moved to `device`."""
        tensors = {name: getattr(self, name) for name in ("inputs", "labels", "proposals", "drawn_as")}
        return replace(self, **{name: tensor.to(device) for name, tensor in tensors.items() if tensor is not None})


@dataclass(frozen=True)
class Outcome:
    """The result of one step, for the log and the figures.

    Attributes:
        loss: The mean of the networks' losses.
        log_p: Per network, (batch, class, ...).
        kept: Per network, (batch, ...) flags of the labels that it selected for its peer; empty without selection.
    """

    loss: Tensor
    log_p: list[Tensor]
    kept: list[Tensor]
