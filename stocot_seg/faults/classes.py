"""Synthetic noise for class labels.

Each function takes an array of class indices (0 and 1 for multi-label cells), the number of classes, the fraction of
the labels to change, and a random generator. It returns a copy with exactly `round(rate * labels.size)` changes.
"""

import numpy as np
from numpy.typing import NDArray

type Labels = NDArray[np.int64]


def add_uniform_noise(labels: Labels, class_count: int, rate: float, rng: np.random.Generator) -> Labels:
    """Move a fraction `rate` of the labels to another class, drawn uniformly (symmetric noise)."""
    return (labels + _select_fraction(labels, rate, rng) * rng.integers(1, class_count, labels.shape)) % class_count


def add_pair_noise(labels: Labels, class_count: int, rate: float, rng: np.random.Generator) -> Labels:
    """Move a fraction `rate` of the labels to the next class, and from the last class to the first.

    Example:
        >>> add_pair_noise(np.array([0, 1, 2]), 3, 1.0, np.random.default_rng(0))
        array([1, 2, 0])
    """
    return (labels + _select_fraction(labels, rate, rng)) % class_count


def _select_fraction(labels: Labels, rate: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    return rng.permutation(labels.size).reshape(labels.shape) < round(rate * labels.size)


CLASS_FAULTS = {"uniform": add_uniform_noise, "bias": add_pair_noise, "cell": add_uniform_noise}
"""The noise functions by kind. A multi-label cell is a label with two classes, so uniform noise flips it."""
