"""Synthetic short-axis slices of a heart, for the demo and for tests."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from stocot_seg.core.arrays import FloatArray, LabelMap

PHANTOM_LABEL_NAMES = {1: "blood pool", 2: "myocardium"}


def generate_heart_phantom(rng: np.random.Generator, size: int = 64) -> tuple[NDArray[np.uint8], LabelMap]:
    """Generate a bright blood pool inside a dark myocardium, next to a bright, unlabelled distractor.

    Args:
        rng: The source of all randomness.
        size: The height and width in pixels.

    Returns:
        The 8-bit image and its mask, both (down, right). The mask has the labels of `PHANTOM_LABEL_NAMES`.

    Example:
        >>> image, mask = generate_heart_phantom(np.random.default_rng(0))
        >>> image.shape, np.unique(mask).tolist()
        ((64, 64), [0, 1, 2])
    """
    down, right = np.indices((size, size)) / size - 0.5 - rng.uniform(-0.1, 0.1, (2, 1, 1))
    angle, radius = np.arctan2(down, right), np.hypot(down, right)

    def sample_radius(mean: float, roughness: float) -> FloatArray:
        harmonics = sum(rng.normal(0, roughness) * np.cos(n * angle + rng.uniform(0, 2 * np.pi)) for n in (1, 2, 3))
        return np.asarray(mean * (1 + harmonics))

    def sample_texture(scale: float) -> FloatArray:
        field = ndimage.gaussian_filter(rng.standard_normal((size, size)), scale * size)
        return np.asarray(field / field.std())

    pool_radius = sample_radius(rng.uniform(0.1, 0.2), 0.05)
    wall_radius = pool_radius + sample_radius(rng.uniform(0.07, 0.1), 0.08)
    mask = np.select([radius < pool_radius, radius < wall_radius], [1, 2], 0).astype(np.uint8)
    azimuth, extent = rng.uniform(2.5, 3.8), rng.uniform(0.14, 0.2)
    distractor = np.hypot(down - 0.27 * np.sin(azimuth), 1.3 * (right - 0.27 * np.cos(azimuth))) < extent
    image = np.select([mask == 1, mask == 2, distractor], [0.75, 0.25, 0.68], 0.42 + 0.11 * sample_texture(0.04))
    image = ndimage.gaussian_filter(image, 0.9) * (1 + 0.1 * sample_texture(0.2)) + rng.normal(0, 0.06, image.shape)
    return (255 * image.clip(0, 1)).astype(np.uint8), mask
