"""Inference on tensors: a model's outputs, averaged over each sample's views."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from stocot_seg.classification.inputs import Indices, Inputs
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.methods.protocols import Model

_MAX_BATCH_VALUES, _MAX_BATCH_SAMPLES = 2**21, 256


class Predictor(nn.Module):
    """Classifies samples. `predict`, `audit`, scoring passes, validation and `export` all go through it.

    Args:
        model: Maps (batch, channel, ...) inputs to (batch, class, cell) probabilities.
        labels: The classes.
        map_items: Distributes the batches, such as over processes.
    """

    def __init__(
        self, model: Model, labels: ClassSet, map_items: Callable[[Any, Iterable[Any]], Iterable[Tensor]] = map
    ) -> None:
        super().__init__()
        self.model, self._labels, self._map_items = model, labels, map_items

    def forward(self, inputs: Tensor) -> Tensor:
        """Map (batch, channel, ...) inputs to (batch, output) probabilities on the CPU, a column per class name."""
        return self._labels.to_score_columns(self.model(inputs).cpu())

    def predict_samples(self, inputs: Inputs, indices: Indices | None = None) -> Tensor:
        """Return the (case, class, cell) probabilities of the samples at `indices`, or of all, on the CPU."""
        outputs = self._map_items(partial(_average_views, self.model, inputs), _split_into_batches(inputs, indices))
        return torch.cat([torch.empty(0, self._labels.class_count, self._labels.cell_count), *outputs])

    def extract_features(self, inputs: Inputs, *, early: bool = False) -> Tensor:
        """Return (case, feature) for all samples, on the CPU: see `Model.extract_features`."""
        extract = partial(self.model.extract_features, early=early)
        return torch.cat([_average_views(extract, inputs, indices) for indices in _split_into_batches(inputs, None)])


def _split_into_batches(inputs: Inputs, indices: Indices | None) -> list[Indices]:
    indices = np.arange(len(inputs)) if indices is None else indices
    size = min(max(1, _MAX_BATCH_VALUES // inputs.get_views(np.arange(1))[0].numel()), _MAX_BATCH_SAMPLES)
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def _average_views(function: Callable[[Tensor], Tensor], inputs: Inputs, indices: Indices) -> Tensor:
    views, counts = inputs.get_views(indices)
    outputs = torch.cat([function(part) for part in views.split(max(1, _MAX_BATCH_VALUES // views[0].numel()))]).cpu()
    return outputs if max(counts) == 1 else torch.stack([part.mean(dim=0) for part in outputs.split(counts)])
