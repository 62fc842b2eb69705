"""Intensity normalisation, and random intensity and colour augmentation."""

import numpy as np
import torch
from torch import Tensor

from stocot_seg.core.settings import Normalisation

IMAGENET_STATISTICS = ((123.675, 58.395), (116.28, 57.12), (103.53, 57.375))
"""The (mean, standard deviation) of the red, green and blue channel, on a scale from 0 to 255."""


def normalise_image(image: Tensor, rules: tuple[Normalisation, ...]) -> Tensor:
    """Normalise each channel of an image in place.

    Args:
        image: (channel, ...) floating-point values.
        rules: One per channel. A (low, high) window is clipped and mapped to [-2, 2]. "8-bit" standardises with
            `IMAGENET_STATISTICS`, using those of green unless there are three channels. "z-score" standardises with the
            channel's mean and standard deviation, and clips to [-10, 10]. "colour" does the same with the standard
            deviation averaged over the channels.

    Returns:
        `image`.

    Example:
        >>> normalise_image(torch.tensor([[-50.0, 50.0, 100.0]]), ((0, 100),))
        tensor([[-2.,  0.,  2.]])
    """
    deviations = image.flatten(1).std(dim=1, correction=0) if {"z-score", "colour"} & set(rules) else image.new_ones(1)
    for index, (channel, rule) in enumerate(zip(image, rules, strict=True)):
        if isinstance(rule, tuple):
            low, high = rule
            channel.clamp_(low, high).sub_((low + high) / 2).mul_(4 / (high - low))
        elif rule == "8-bit":
            mean, deviation = IMAGENET_STATISTICS[index if len(image) == 3 else 1]
            channel.sub_(mean).div_(deviation)
        else:
            scale = deviations.mean() if rule == "colour" else deviations[index]
            channel.sub_(channel.mean()).div_(scale if scale > 0 else 1).clamp_(-10, 10)
    return image


def jitter_intensity(inputs: Tensor, strength: float, rng: np.random.Generator, *, by_channel: bool = False) -> Tensor:
    """Apply a random gain and offset to each sample of a batch.

    Args:
        inputs: (batch, channel, ...) normalised values.
        strength: The offset and the logarithm of the gain are uniform in [-strength, strength].
        rng: The source of all randomness.
        by_channel: Whether each channel gets a separate gain and offset.

    Returns:
        A new tensor of the same shape.
    """
    shape = (2, len(inputs), inputs.shape[1] if by_channel else 1, *[1] * (inputs.ndim - 2))
    log_gain, offset = torch.tensor(rng.uniform(-1, 1, shape) * strength, dtype=torch.float32).to(inputs.device)
    return torch.addcmul(offset, inputs, log_gain.exp())


def jitter_colour(images: Tensor, strength: float, rng: np.random.Generator) -> Tensor:
    """Apply a random change of saturation and hue to each image of a batch, as stains and cameras differ.

    Args:
        images: (batch, 3, ...) RGB values.
        strength: The scale of the changes; 0 for none.
        rng: The source of all randomness.

    Returns:
        A new tensor of the same shape, in which grey pixels are unchanged.
    """
    saturation = np.exp(rng.uniform(-5 / 3, 5 / 3, (len(images), 1, 1)) * strength)
    crosstalk = rng.uniform(-1, 1, (len(images), 3, 3)) * strength
    hue_matrices = np.eye(3) + crosstalk - crosstalk.mean(axis=2, keepdims=True)
    colour_matrices = (saturation * np.eye(3) + (1 - saturation) / 3) @ hue_matrices
    return (torch.from_numpy(colour_matrices).to(images) @ images.flatten(2)).view_as(images)
