"""Co-Correcting's curriculum."""

import numpy as np
from scipy.spatial.distance import cdist

from stocot_seg.methods.curriculum import assign_levels, compute_densities


def test_compute_densities_matches_published_definition_for_small_class():
    features = np.random.default_rng(0).normal(size=(200, 8)).astype(np.float32)
    distances = cdist(features, features)
    expected = (distances < np.percentile(distances, 60)).sum(axis=1)
    assert np.abs(compute_densities(features) - expected).max() <= 1


def test_assign_levels_ranks_outliers_last_and_accepts_any_class_size():
    features = np.random.default_rng(0).normal(size=(5003, 16)).astype(np.float32)
    features[:50] *= 6
    features[50:100] /= 6
    levels = assign_levels(features, np.array([0] * 5000 + [1, 2, 2])[:, None])[:, 0]
    assert (set(levels[:50]), set(levels[50:100]), set(levels[5000:])) == ({2}, {0}, {0})
