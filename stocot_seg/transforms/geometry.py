"""Resizing, resampling, and random rotations, zooms and flips."""

from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from stocot_seg.core.arrays import FloatArray
from stocot_seg.core.settings import Augmentation

_LINEAR_MODES = {1: "linear", 2: "bilinear", 3: "trilinear"}


def resize_image(image: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Resize an image by linear interpolation, keeping its field of view.

    Axes that shrink by half or more are average-pooled instead, because interpolation would alias.

    Args:
        image: (channel, ...) values with one to three spatial axes.
        shape: The new size of each spatial axis.

    Returns:
        The (channel, *shape) image; `image` itself if it already has that shape.

    Example:
        >>> resize_image(torch.tensor([[0.0, 2.0, 4.0, 6.0]]), (2,))
        tensor([[1., 5.]])
    """
    pooled_shape = tuple(new if 2 * new <= old else old for old, new in zip(image.shape[1:], shape, strict=True))
    for size, mode in ((pooled_shape, "area"), (shape, _LINEAR_MODES[len(shape)])):
        if size != image.shape[1:]:
            image = functional.interpolate(image[None], size, mode=mode)[0]
    return image


def resample_patches(images: Tensor, masks: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """Sample images by linear interpolation, and masks by nearest neighbour, at the same points.

    The result is that of `grid_sample`. That function is several times faster in 2D than in 3D, so the slices of a
    volume are stacked into one tall 2D image, and the interpolation between slices is a separate step.

    Args:
        images: (batch, channel, down, right) or (batch, channel, slice, down, right) values.
        masks: Floating-point labels with the same batch and spatial axes.
        points: (batch, axis, point) coordinates, which are overwritten for volumes. As for `grid_sample`, the axes are
            in reverse order, and coordinates run from -1 to 1 across the image.

    Returns:
        The sampled images and masks, each (batch, channel, point). Values outside the image are 0.
    """
    # The grid is a view of `points`, so it follows the in-place updates below.
    sample_grid = partial(functional.grid_sample, grid=points[:, None, :2].mT, align_corners=False)
    if images.ndim == 4:
        return sample_grid(images)[:, :, 0], sample_grid(masks, mode="nearest")[:, :, 0]
    (_, y, z), (depth, height) = points.unbind(1), images.shape[2:4]
    images, masks = (functional.pad(volume, (0, 0, 1, 1, 1, 1)) for volume in (images, masks))  # zeros between slices
    slice_indices = z.mul_(depth / 2).add_((depth + 1) / 2).clamp_(0, depth + 1).floor()
    next_weights, slice_stride = z.sub_(slice_indices), 2 / (depth + 2)
    y.clamp_(-1 - 1 / height, 1 + 1 / height).mul_(height / (height + 2) / (depth + 2))
    y.add_(slice_indices.sub_((depth + 1) / 2), alpha=slice_stride)
    lower, upper = sample_grid(torch.cat([images, images.roll(-1, 2)], dim=1).flatten(2, 3))[:, :, 0].chunk(2, dim=1)
    images = lower.lerp(upper, next_weights[:, None])
    y.add_(next_weights.round_(), alpha=slice_stride)
    return images, sample_grid(masks.flatten(2, 3), mode="nearest")[:, :, 0]


def sample_affine_matrices(
    settings: Augmentation, count: int, spacing: ArrayLike, rng: np.random.Generator
) -> FloatArray:
    """Sample random combinations of rotation, zoom and flips.

    Args:
        settings: The ranges and probabilities of the transforms.
        count: The number of matrices.
        spacing: The voxel spacing along (slice, down, right), so that rotations are rigid in mm and not in voxels.
            With only (down, right), the transforms are in-plane.
        rng: The source of all randomness.

    Returns:
        (count, 3, 3) linear maps from (slice, down, right) offsets in a patch to offsets in its image, in voxels.
    """
    enabled = rng.random((count, 1)) < settings.affine_share
    angles = rng.uniform(-1, 1, (count, 3)) * settings.rotation_degrees * enabled
    zooms = np.exp(settings.zoom * (rng.uniform(-1, 1, (count, 1)) + rng.uniform(-1, 1, (count, 3)) / 3) * enabled)
    if settings.flips:
        zooms *= rng.choice([-1, 1], (count, 3)) ** np.array([settings.flips is True] * 2 + [True])
    if settings.quarter_turns:
        angles[:, 0] += 90 * rng.integers(4, size=count)
    if np.size(spacing) == 2:
        angles[:, 1:], zooms[:, 0] = 0, 1
    spacing_3d = np.append(1, spacing)[-3:]
    rotations = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    return np.asarray(rotations * (zooms * spacing_3d)[:, None] / spacing_3d[:, None])
