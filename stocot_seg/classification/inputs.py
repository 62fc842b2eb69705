"""Network inputs: samples are preprocessed once, then augmented for training or expanded into views for inference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from stocot_seg.core.errors import InputError
from stocot_seg.core.settings import Augmentation, Plan
from stocot_seg.datasets.samples import Sample, check_rank
from stocot_seg.io.cache import CachedArray
from stocot_seg.transforms.geometry import resize_image, sample_affine_matrices
from stocot_seg.transforms.intensity import jitter_colour, jitter_intensity, normalise_image

type Indices = NDArray[np.integer]
type _Arrays = Sequence[CachedArray]

_MAX_SHIFT_FRACTION = 0.08
"""The largest random translation along an axis, relative to the image's size."""


class Inputs(Protocol):
    """Samples that can be read in batches, by index."""

    def __len__(self) -> int:
        """Return the number of samples."""

    def sample_augmented(self, indices: Indices, rng: np.random.Generator) -> Tensor:
        """Return a randomly augmented (batch, channel, ...) training batch of the samples at `indices`."""

    def get_views(self, indices: Indices) -> tuple[Tensor, list[int]]:
        """Return the (view, channel, ...) inference inputs, sample by sample, and each sample's number of views."""


def prepare_sample(sample: Sample, plan: Plan) -> np.ndarray:
    """Resize an image to `plan.patch`, or resample a signal to `plan.rate_hz`.

    Returns:
        A normalised float16 (channel, ...) array; or uint8 for 8-bit images, which are normalised batch by batch.

    Raises:
        InputError: If the sample's number of dimensions or its data type does not match the plan.
    """
    array, shape, is_8_bit = sample.array, plan.patch, "8-bit" in plan.normalisation
    check_rank(array.ndim - 1, plan.dimensions)
    if is_8_bit and array.dtype != np.uint8:
        raise InputError(f"has data type {array.dtype}, but the model expects 8-bit images. Save it as uint8.")
    if plan.dimensions == 1:
        rate_ratio = plan.rate_hz / sample.rate_hz if plan.rate_hz and sample.rate_hz else 1
        shape = (max(1, round(array.shape[1] * rate_ratio)),)
    if is_8_bit and array.shape[1:] == shape:
        return array
    values = torch.from_numpy(np.array(array, np.float32))
    if is_8_bit:
        return resize_image(values, shape).round().byte().numpy()
    return resize_image(normalise_image(values, plan.normalisation), shape).half().numpy()


def create_inputs(
    arrays: _Arrays, plan: Plan, augmentation: Augmentation, device: torch.device, *, thorough: bool = False
) -> Inputs:
    """Create the `Inputs` of preprocessed images or signals.

    Args:
        arrays: The results of `prepare_sample`.
        plan: The plan that they were prepared with.
        augmentation: The random transforms of training batches.
        device: Where batches of images are assembled and augmented. Signals stay on the CPU.
        thorough: Whether to use test-time augmentation, which is slower and slightly more accurate: an image's views
            include the flips that training uses, and a signal's windows overlap by half or more.
    """
    return (_SignalInputs if plan.dimensions == 1 else _ImageInputs)(arrays, plan, augmentation, device, thorough)


@dataclass(frozen=True)
class _ArrayInputs:
    """The arguments of `create_inputs`."""

    arrays: _Arrays
    plan: Plan
    augmentation: Augmentation
    device: torch.device
    thorough: bool

    def __len__(self) -> int:
        return len(self.arrays)


class _ImageInputs(_ArrayInputs):
    """2D or 3D images, all of the planned size."""

    def sample_augmented(self, indices: Indices, rng: np.random.Generator) -> Tensor:
        images, rank, strength = self._load_images(indices), self.plan.dimensions, self.augmentation.intensity
        matrices = sample_affine_matrices(self.augmentation, len(images), self.plan.patch, rng)
        is_shifted = rng.random((len(images), 1, 1)) < self.augmentation.affine_share
        # grid_sample's coordinates run from -1 to 1 along each axis, the last axis first.
        shifts = rng.uniform(-2 * _MAX_SHIFT_FRACTION, 2 * _MAX_SHIFT_FRACTION, (len(images), rank, 1)) * is_shifted
        affines = np.concatenate([np.flip(matrices[:, -rank:, -rank:], axis=(1, 2)), shifts], axis=2)
        grid = functional.affine_grid(images.new_tensor(affines), list(images.shape), align_corners=False)
        # Linear interpolation blurs, and a network trained only on blurred textures misclassifies sharp ones.
        images = functional.grid_sample(images, grid, mode="nearest", padding_mode="reflection", align_corners=False)
        if self.plan.normalisation == ("8-bit",) * 3:
            images = jitter_colour(images, strength, rng)
        images = jitter_intensity(images, strength, rng)
        return jitter_intensity(images, strength / 3, rng, by_channel=True) if images.shape[1] > 1 else images

    def get_views(self, indices: Indices) -> tuple[Tensor, list[int]]:
        views = self._load_images(indices).unsqueeze(1)
        flips = self.thorough and self.augmentation.flips
        for axis in {False: [], "left-right": [-1], True: range(-self.plan.dimensions, 0)}[flips]:
            views = torch.cat([views, views.flip(axis)], dim=1)
        return views.flatten(0, 1), [views.shape[1]] * len(views)

    def _load_images(self, indices: Indices) -> Tensor:
        images = torch.from_numpy(np.stack([self.arrays[index][...] for index in indices])).to(self.device).float()
        if "8-bit" in self.plan.normalisation:
            normalise_image(images.transpose(0, 1), self.plan.normalisation)  # in place
        return images


class _SignalInputs(_ArrayInputs):
    """Signals of any length, read in windows of the planned size. A shorter signal is repeated to fill its window."""

    def sample_augmented(self, indices: Indices, rng: np.random.Generator) -> Tensor:
        starts = rng.integers([self._get_max_start(index) + 1 for index in indices])
        windows = [self._load_window(index, start) for index, start in zip(indices, starts, strict=True)]
        # Amplitude is diagnostic, so it is jittered less than an image's brightness.
        return jitter_intensity(torch.stack(windows), self.augmentation.intensity / 3, rng, by_channel=True)

    def get_views(self, indices: Indices) -> tuple[Tensor, list[int]]:
        windows, counts, max_stride = [], [], self.plan.patch[0] / (2 if self.thorough else 1)
        for index in indices:
            max_start = self._get_max_start(index)
            counts.append(1 + math.ceil(max_start / max_stride))
            windows += [self._load_window(index, start) for start in np.linspace(0, max_start, counts[-1], dtype=int)]
        return torch.stack(windows), counts

    def _get_max_start(self, index: int) -> int:
        return max(int(self.arrays[index].shape[1]) - self.plan.patch[0], 0)

    def _load_window(self, index: int, start: int) -> Tensor:
        window = self.arrays[index][:, start : start + self.plan.patch[0]]
        if window.shape[1] < self.plan.patch[0]:
            window = window.take(np.arange(self.plan.patch[0]), axis=1, mode="wrap")
        return torch.from_numpy(window).float()
