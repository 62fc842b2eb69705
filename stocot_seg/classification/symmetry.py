"""Detects the flips and rotations under which every class is invariant, and which are thus safe augmentations."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_MIN_IMAGE_COUNT = 100
_MAX_Z_SCORE = 5.0
"""The largest change of a mean descriptor, in standard errors, that still counts as invariance."""


def find_symmetries(images: Tensor, groups: Tensor) -> dict[str, Any]:
    """Find the flips and quarter turns that change no group's mean image descriptors significantly.

    Tissue has no preferred orientation, and most photographs have only a vertical one. Digits and chest X-rays have
    both a vertical and a horizontal one.

    Args:
        images: (case, channel, down, right).
        groups: (case, group), true where a case belongs to a group, such as a class. All cases form one more group.

    Returns:
        Values for the `flips` and `quarter_turns` of `Augmentation`; none for fewer than 100 images.

    Example:
        >>> noise = torch.randn(200, 1, 16, 16, generator=torch.Generator().manual_seed(0))
        >>> vertical_gradient = torch.linspace(0, 2, 16)[:, None]
        >>> find_symmetries(noise + vertical_gradient, torch.ones(200, 1, dtype=torch.bool))
        {'flips': 'left-right'}
    """
    grey = images.mean(dim=1, keepdim=True)
    memberships = torch.cat([groups, torch.ones_like(groups[:, :1])], dim=1).T

    def is_invariant(transformed: Tensor) -> bool:
        differences = _compute_descriptors(grey) - _compute_descriptors(transformed)
        return all(_has_zero_mean(differences[is_member]) for is_member in memberships if is_member.sum() > 2)

    if len(images) < _MIN_IMAGE_COUNT or not is_invariant(grey.flip(3)):
        return {}
    if not is_invariant(grey.flip(2)):
        return {"flips": "left-right"}
    return {"flips": True, "quarter_turns": grey.shape[2] == grey.shape[3] and is_invariant(grey.mT)}


def _has_zero_mean(values: Tensor) -> bool:
    """Return whether no column of (case, descriptor) `values` has a mean significantly different from zero."""
    return bool((values.mean(dim=0).abs() <= _MAX_Z_SCORE * values.std(dim=0) / len(values) ** 0.5 + 1e-5).all())


def _compute_descriptors(grey: Tensor) -> Tensor:
    """Return (case, descriptor): the harmonics of gradient direction, and 4x4 maps of brightness and edge strength."""
    down = grey[..., 2:, 1:-1] - grey[..., :-2, 1:-1]
    right = grey[..., 1:-1, 2:] - grey[..., 1:-1, :-2]
    magnitude = torch.hypot(down, right)
    angles = torch.atan2(down, right) * torch.arange(1, 5).view(1, -1, 1, 1)
    harmonics = (torch.cat([angles.cos(), angles.sin()], dim=1) * magnitude).mean(dim=(2, 3))
    coarse_maps = [functional.adaptive_avg_pool2d(image, 4).flatten(1) for image in (grey, magnitude)]
    return torch.cat([harmonics / magnitude.mean(dim=(2, 3)).clamp_min(1e-6), *coarse_maps], dim=1)
