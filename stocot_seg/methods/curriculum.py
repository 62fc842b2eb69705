"""Co-Correcting's curriculum: samples in the dense centre of their given class come first."""

import numpy as np
from numpy.typing import NDArray

LEVEL_COUNT = 3
_COMPONENT_COUNT = 128
_RADIUS_PERCENTILE = 60
_MAX_LANDMARKS = 2048
"""Densities are counted against at most this many samples of a class, so memory does not grow quadratically."""


def assign_levels(features: NDArray[np.float32], labels: NDArray[np.integer]) -> NDArray[np.int64]:
    """Map (case, feature) features and (case, cell) labels to (case, cell) levels, 0 for the densest."""
    levels = np.zeros(labels.shape, np.int64)
    for cell, cell_labels in enumerate(labels.T):
        for label in np.unique(cell_labels):
            levels[cell_labels == label, cell] = _cluster_densities(compute_densities(features[cell_labels == label]))
    return levels


def compute_densities(features: NDArray[np.float32]) -> NDArray[np.int64]:
    """Count, for each row of (case, feature), the samples that lie nearer than 60% of all pairs do, after PCA."""
    landmarks = features[np.random.default_rng(0).permutation(len(features))[:_MAX_LANDMARKS]]
    centre = landmarks.mean(axis=0)
    components = np.linalg.svd(landmarks - centre, full_matrices=False).Vh[:_COMPONENT_COUNT].T
    landmarks = (landmarks - centre) @ components

    def compute_squared_distances(points: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray((points**2).sum(axis=1)[:, None] + (landmarks**2).sum(axis=1) - 2 * points @ landmarks.T)

    radius = np.percentile(compute_squared_distances(landmarks), _RADIUS_PERCENTILE)
    chunks = np.split(features, range(_MAX_LANDMARKS, len(features), _MAX_LANDMARKS))
    distances = (compute_squared_distances((chunk - centre) @ components) for chunk in chunks)
    return np.concatenate([(chunk < radius).sum(axis=1) for chunk in distances])


def _cluster_densities(densities: NDArray[np.int64]) -> NDArray[np.int64]:
    from sklearn.cluster import KMeans

    values, inverse, counts = np.unique(densities, return_inverse=True, return_counts=True)
    means = KMeans(min(LEVEL_COUNT, len(values)), n_init=4, random_state=0).fit(values[:, None], sample_weight=counts)
    return np.asarray((-means.cluster_centers_[:, 0]).argsort().argsort()[means.labels_][inverse])
