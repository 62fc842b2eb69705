"""A mask and a model's prediction for it, reduced to three bytes per voxel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from stocot_seg.core.arrays import IGNORE_INDEX, BinaryMask, LabelMap
from stocot_seg.core.geometry import Box, get_bounding_box, get_fine_axes

CROP_MARGIN_VOXELS = 8
"""Kept around the structures, for corrections to grow into."""
PROBABILITY_TOLERANCE = 0.01
"""How far a probability may lie outside [0, 1], as after rounding or interpolation."""
PROBABILITY_SUM_TOLERANCE = 0.05
"""How far the sum of a voxel's probabilities may lie from 1."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """A mask and a model's prediction for it, cropped to where either has a structure.

    Attributes:
        given: The annotated class of each voxel. Ignored voxels are background, here and in `predicted`.
        predicted: The most probable class of each voxel.
        confidence: The probability of the given label, scaled to the range from 0 to 255.
        spacing: The voxel size along each axis, in any one unit.
        classes: The number of classes, including background.
        box: The position of the crop in the whole mask.

    Example:
        >>> evidence = Evidence.of([[0, 1, 1]], [[[0.8, 0.0, 0.6]], [[0.2, 1.0, 0.4]]])
        >>> evidence.predicted.tolist(), evidence.confidence.tolist()
        ([[0, 1, 0]], [[204, 255, 102]])
    """

    given: LabelMap
    predicted: LabelMap
    confidence: NDArray[np.uint8]
    spacing: tuple[float, ...]
    classes: int
    box: Box

    @classmethod
    def of(
        cls,
        labels: ArrayLike,
        probabilities: ArrayLike,
        *,
        spacing: ArrayLike = 1.0,
        drawn_as: NDArray[np.int64] | None = None,
    ) -> Evidence:
        """Compare a 2D or 3D mask with a model's probabilities.

        Args:
            labels: A class index per voxel. 0 is background, and 255 is ignored.
            probabilities: (class, *labels.shape), summing to 1 over the classes.
            spacing: The voxel size: one value, or one per axis. Only the ratios matter.
            drawn_as: (class,) the index under which each class appears in this mask, such as 0 for a structure that
                was not annotated. Classes with the same index have their probabilities summed.

        Returns:
            The evidence for this mask.

        Raises:
            ValueError: If the shapes differ, a label is not a class index, or `probabilities` holds other values
                than probabilities, such as logits.
        """
        labels, probabilities = np.asarray(labels), np.asarray(probabilities)
        min_label, max_label = labels.min(), labels[labels != IGNORE_INDEX].max(initial=0)
        if probabilities.shape[1:] != labels.shape or min_label < 0 or max_label >= len(probabilities):
            raise ValueError(
                f"labels of shape {labels.shape}, from {min_label} to {max_label}, do not index probabilities of shape "
                f"{probabilities.shape}. Pass class indices, and probabilities of shape (class, *labels.shape)."
            )
        _validate_probabilities(probabilities)
        blocks = [(tuple(slice(0, size) for size in labels.shape), probabilities)]
        return cls.from_blocks(labels.astype(np.uint8), blocks, spacing=spacing, drawn_as=drawn_as)

    @classmethod
    def from_blocks(
        cls,
        labels: LabelMap,
        blocks: Iterable[tuple[Box, ArrayLike]],
        *,
        spacing: ArrayLike,
        drawn_as: NDArray[np.int64] | None,
    ) -> Evidence:
        """Compare a mask with probabilities that arrive one block at a time. The input is not validated.

        Args:
            labels: As in `of`.
            blocks: Pairs of a box in `labels` and its probabilities, (class, ...). Together they cover the mask.
            spacing: As in `of`.
            drawn_as: As in `of`.

        Returns:
            The evidence for this mask.
        """
        predicted, confidence = np.empty(labels.shape, np.uint8), np.full(labels.shape, 255, np.uint8)
        for box, block in blocks:
            probabilities = np.asarray(block)
            classes = len(probabilities)
            if drawn_as is not None and (drawn_as != np.arange(classes)).any():
                probabilities = np.stack([probabilities[drawn_as == index].sum(axis=0) for index in range(classes)])
            predicted[box] = argmax_classes(probabilities)
            given_probability = np.ones_like(probabilities[0])
            for index, channel in enumerate(probabilities):
                np.copyto(given_probability, channel, where=labels[box] == index)
            confidence[box] = (given_probability * 255 + 0.5).clip(0, 255)
        ignored = labels == IGNORE_INDEX
        given = np.where(ignored, 0, labels)
        predicted[ignored] = 0
        foreground = (given | predicted) != 0
        crop = get_bounding_box(foreground, CROP_MARGIN_VOXELS) if foreground.any() else (slice(0, 1),) * labels.ndim
        axis_spacing = tuple(np.broadcast_to(np.asarray(spacing, np.float64), labels.ndim).tolist())
        return cls(given[crop].copy(), predicted[crop].copy(), confidence[crop].copy(), axis_spacing, classes, crop)

    @property
    def axes(self) -> list[int]:
        """The axes along which boundaries are measured and moved: all but those of length 1 or across thick slices."""
        return get_fine_axes(self.given.shape, self.spacing)

    def resample(self, zoom: Sequence[float]) -> Evidence:
        """Resample the arrays by nearest neighbour, to measure them on another grid.

        Both grids span the same extent, and each new voxel takes the value of the old voxel that holds its centre.

        Args:
            zoom: A positive factor per axis. The size becomes `max(1, round(size * factor))`, and the spacing is
                divided by the factor.

        Returns:
            This object if every factor is 1. Otherwise new evidence, whose `box` covers its own arrays and no longer
            refers to the whole mask.

        Example:
            >>> evidence = Evidence.of([[0, 1]], [[[1, 0]], [[0, 1]]]).resample([1, 2])
            >>> evidence.given.tolist(), evidence.spacing
            ([[0, 0, 1, 1]], (1.0, 0.5))
        """
        if all(factor == 1 for factor in zoom):
            return self
        sizes = [(size, max(1, round(size * factor))) for size, factor in zip(self.given.shape, zoom, strict=True)]
        indices = np.ix_(*((2 * np.arange(new) + 1) * old // (2 * new) for old, new in sizes))
        given, predicted, confidence = self.given[indices], self.predicted[indices], self.confidence[indices]
        spacing = tuple(np.divide(self.spacing, zoom).tolist())
        return Evidence(given, predicted, confidence, spacing, self.classes, tuple(slice(0, new) for _, new in sizes))

    def find_stray_voxels(self) -> BinaryMask:
        """Mark the predicted voxels that lie outside the main connected components of their structure.

        The main components are those that overlap the given structure or, if none does, the one that holds most of
        the predicted structure.
        """
        components, component_count = ndimage.label(self.predicted)
        strays = np.zeros(components.shape, bool)
        for label in range(1, self.classes if component_count > 1 else 0):
            if (structure := self.predicted == label).any():
                sizes = np.bincount(components[structure], minlength=component_count + 1)
                is_main = (np.bincount(components[self.given == label], minlength=len(sizes)) > 0) & (sizes > 0)
                strays[structure] = ~(is_main if is_main.any() else sizes == sizes.max())[components[structure]]
        return strays

    def compute_certainty(self, box: Box) -> NDArray[np.float32]:
        """Compute the model's certainty that each given label is wrong.

        Args:
            box: A part of the crop.

        Returns:
            A value per voxel of `box`: 1 where the given label has probability 0, falling to 0 at probability 0.5.
        """
        return np.asarray((1 - self.confidence[box] * np.float32(2 / 255)).clip(0, 1))


def argmax_classes(probabilities: NDArray[np.floating]) -> LabelMap:
    """Compute `argmax` over the first axis of (class, ...), several times faster than NumPy or torch.

    Example:
        >>> argmax_classes(np.array([[0.7, 0.1, 0.5], [0.3, 0.9, 0.5]])).tolist()
        [0, 1, 0]
    """
    maximum, labels = probabilities[0].copy(), np.zeros(probabilities.shape[1:], np.uint8)
    for index, channel in enumerate(probabilities[1:], 1):
        np.copyto(labels, index, where=channel > maximum)
        np.maximum(maximum, channel, out=maximum)
    return labels


def _validate_probabilities(probabilities: NDArray[np.floating]) -> None:
    """Raise ValueError unless the values of (class, ...) lie in [0, 1] and sum to 1, within the tolerances."""
    minimum, maximum, sums = probabilities.min(), probabilities.max(), probabilities.sum(axis=0, dtype=np.float32)
    in_range = minimum >= -PROBABILITY_TOLERANCE and maximum <= 1 + PROBABILITY_TOLERANCE
    if not (in_range and max(1 - sums.min(), sums.max() - 1) < PROBABILITY_SUM_TOLERANCE):
        raise ValueError(
            f"probabilities must lie in [0, 1] and sum to 1 over the classes (axis 0), but range from {minimum:.3g} to "
            f"{maximum:.3g}, with sums from {sums.min():.3g} to {sums.max():.3g}. Apply softmax to logits."
        )
