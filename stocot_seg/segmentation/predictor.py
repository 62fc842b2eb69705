"""Inference on tensors of any size, a block at a time, so that memory does not grow with the number of classes."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise, product

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stocot_seg.auditing.evidence import argmax_classes
from stocot_seg.core.arrays import FloatArray, LabelMap
from stocot_seg.core.geometry import Box, make_box
from stocot_seg.core.settings import Plan
from stocot_seg.io.cache import CachedArray
from stocot_seg.transforms.geometry import resize_image
from stocot_seg.transforms.intensity import normalise_image

_MAX_BLOCK_VOXELS = {2: 2**20, 3: 2**21}
"""By the number of dimensions of the plan."""


class Predictor(nn.Module):
    """Segments images. `predict`, `audit`, scoring passes, validation and `export` all go through it.

    Args:
        model: Maps (batch, channel, ...) patches to (batch, class, ...) probabilities.
        plan: The plan that it was trained with.
    """

    def __init__(self, model: Callable[[Tensor], Tensor], plan: Plan) -> None:
        super().__init__()
        self.model, self.plan = model, plan

    def forward(self, patches: Tensor) -> Tensor:
        """Map (batch, channel, ...) patches, with sizes that are multiples of the stride, to their probabilities."""
        return self.model(patches)

    def predict_blocks(self, image: Tensor | CachedArray, shape: tuple[int, ...]) -> Iterator[tuple[Box, Tensor]]:
        """Predict an image in overlapping blocks.

        Args:
            image: (channel, slice, down, right) on the working grid: see `preprocess_image`. It may lie on disk.
            shape: The (slice, down, right) size of the output, which covers the same field of view.

        Yields:
            Boxes that tile `shape`, each with its (class, slice, down, right) probabilities on the CPU.
        """
        image_shape = np.array(image.shape[1:])
        zoom, margin = image_shape / shape, np.array([0, *self.plan.patch][-3:]) // 4
        for box in _split_into_blocks(shape, np.maximum(zoom, 1), self.plan.dimensions):
            centres = [
                ((np.arange(part.start, part.stop) + 0.5) * scale - 0.5).clip(0, size - 1)
                for part, scale, size in zip(box, zoom, image_shape, strict=True)
            ]
            start = np.maximum([int(positions[0]) for positions in centres] - margin, 0)
            stop = np.minimum([math.ceil(positions[-1]) + 1 for positions in centres] + margin, image_shape)
            block = self._predict_padded(torch.as_tensor(image[:, *make_box(start, stop)]).float())
            for axis, positions in enumerate(centres):
                block = _interpolate_axis(block, axis + 1, positions - start[axis], is_aligned=zoom[axis] == 1)
            yield box, block.cpu()

    def predict_slices(self, images: Sequence[Tensor], shape: tuple[int, ...]) -> list[Tensor]:
        """Predict small (channel, 1, down, right) images of one size in batches, each at the output size `shape`."""
        blocks = self.predict_blocks(torch.cat(list(images), dim=1), (len(images), *shape[1:]))
        return [probabilities for _, block in blocks for probabilities in block.split(1, dim=1)]

    def _predict_padded(self, block: Tensor) -> Tensor:
        plan, sizes = self.plan, block.shape[-self.plan.dimensions :]
        missing = [max(-size % plan.stride, patch - size) for size, patch in zip(sizes, plan.patch, strict=True)]
        padding = [side for total in reversed(missing) for side in (total // 2, total - total // 2)]
        padded = functional.pad(block, padding)
        probabilities = self(padded.transpose(0, 1)).transpose(0, 1) if plan.dimensions == 2 else self(padded[None])[0]
        return functional.pad(probabilities, [-side for side in padding])


def preprocess_image(image: np.ndarray, shape: tuple[int, ...], plan: Plan) -> Tensor:
    """Normalise a copy of an upright (channel, slice, down, right) image, and resize it to the working `shape`."""
    copy = torch.from_numpy(np.array(image, np.float32, order="C"))
    return resize_image(normalise_image(copy, plan.normalisation), shape)


def merge_blocks(blocks: Iterable[tuple[Box, Tensor]], labels: LabelMap, scores: np.ndarray | None = None) -> LabelMap:
    """Fill `labels` with each voxel's most probable class, and (class, ...) `scores` with the probabilities."""
    for box, block in blocks:
        labels[box] = argmax_classes(block.numpy())
        if scores is not None:
            scores[:, *box] = block.numpy()
    return labels


def _split_into_blocks(shape: tuple[int, ...], voxel_cost: FloatArray, dimensions: int) -> Iterator[Box]:
    counts = np.ones(3, int)
    while (sizes := np.ceil(shape / counts) * voxel_cost).prod() > _MAX_BLOCK_VOXELS[dimensions]:
        counts[0 if dimensions == 2 and sizes[0] > 1 else sizes.argmax()] += 1  # slices of a 2D plan need no overlap
    edges = (np.unique(np.linspace(0, size, count + 1).round()) for size, count in zip(shape, counts, strict=True))
    return product(*([slice(int(start), int(stop)) for start, stop in pairwise(axis)] for axis in edges))


def _interpolate_axis(block: Tensor, axis: int, positions: FloatArray, *, is_aligned: bool) -> Tensor:
    if is_aligned:
        return block.narrow(axis, int(positions[0]), len(positions))
    points = torch.tensor(positions, dtype=torch.float32, device=block.device)
    below, above = block.index_select(axis, points.floor().long()), block.index_select(axis, points.ceil().long())
    return below.lerp_(above, points.frac().view(-1, *[1] * (3 - axis)))
