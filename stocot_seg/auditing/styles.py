"""Annotation styles: groups of masks that draw a structure with a common boundary bias.

The biases of one structure over all cases are modelled as a mixture of Student's t distributions, with one or two
styles and a broad component for outliers. All lengths are in voxels.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from stocot_seg.core.arrays import FloatArray

MIN_CASES_FOR_TWO_STYLES = 20
MIN_STYLE_WEIGHT = 0.1
MIN_STYLE_SCALE_VOXELS = 0.06
MIN_STYLE_DISTANCE_VOXELS = 0.45
MIN_DENSITY_RATIO = 1.4
"""How many times denser a style must be to override the one that the model has learnt."""
DEGREES_OF_FREEDOM = 8
"""The biases of correct masks have heavier tails than a Gaussian."""


@dataclass(frozen=True)
class StyleMixture:
    """A mixture of boundary biases. Each array is (component,): the styles, then the outliers.

    Attributes:
        centres: The location of each component, in voxels.
        scales: The scale of each component, in voxels.
        weights: The fraction of cases in each component.
    """

    centres: FloatArray
    scales: FloatArray
    weights: FloatArray

    @property
    def separation(self) -> float:
        """The distance between the two styles in units of their mean scale; 0 if there is only one."""
        return float(np.ptp(self.centres[:-1]) / self.scales[:-1].mean())

    def compute_log_densities(self, biases: FloatArray) -> FloatArray:
        """Compute the weighted log densities of (case,) biases, as (case, component), up to a constant."""
        log_kernels = np.log1p(((biases[:, None] - self.centres) / self.scales) ** 2 / DEGREES_OF_FREEDOM)
        return np.asarray(np.log(self.weights / self.scales) - (DEGREES_OF_FREEDOM + 1) / 2 * log_kernels)

    def select_correct_style(self, trusted_biases: FloatArray) -> int:
        """Select the style of correct masks.

        Args:
            trusted_biases: (case,) the biases of the trusted cases. May be empty.

        Returns:
            The index of the style that best fits the trusted cases. Without any, that of a clearly denser style, or
            else of the one that the model has learnt, whose bias is nearest to 0.
        """
        if len(trusted_biases):
            return int((self.compute_log_densities(trusted_biases) - np.log(self.weights))[:, :-1].sum(axis=0).argmax())
        peaks = (self.weights / self.scales)[:-1]
        has_majority = peaks.max() > MIN_DENSITY_RATIO * peaks.min()
        return int(peaks.argmax() if has_majority else np.abs(self.centres[:-1]).argmin())

    def compute_log_odds(self, biases: FloatArray, style: int) -> FloatArray:
        """Compute the log-odds that each of (case,) biases does not belong to the style with index `style`."""
        log_densities = self.compute_log_densities(biases)
        if self.separation:  # Suppress the other style's heavy tail on the far side of this one.
            direction = np.sign(self.centres[style] - self.centres[1 - style])
            distances = (biases - self.centres[style]) / self.scales[style] * direction
            log_densities[:, 1 - style] -= distances.clip(min=0) ** 2
        return np.asarray(logsumexp(np.delete(log_densities, style, axis=1), axis=1) - log_densities[:, style])


def fit_styles(biases: FloatArray) -> StyleMixture:
    """Fit two styles to (case,) boundary biases if both are distinct and common, and otherwise one.

    Example:
        >>> fit_styles(np.repeat([0.0, 2.0], [20, 10])).centres[:-1].round(1).tolist()
        [0.0, 2.0]
    """
    fits = [_fit_mixture(biases, np.percentile(biases, initial)) for initial in ([25, 75], [10, 60], [40, 90])]
    best = max(fits, key=lambda fit: logsumexp(fit.compute_log_densities(biases), axis=1).sum())
    distinct = best.separation >= 2 and np.ptp(best.centres[:-1]) >= MIN_STYLE_DISTANCE_VOXELS
    if distinct and len(biases) >= MIN_CASES_FOR_TWO_STYLES and best.weights[:-1].min() >= MIN_STYLE_WEIGHT:
        return best
    return _fit_mixture(biases, np.median(biases, keepdims=True))


def _fit_mixture(biases: FloatArray, centres: FloatArray) -> StyleMixture:
    """Fit a style per initial centre, and the outlier component, by expectation maximisation.

    Each style's variance is shrunk towards the pooled variance, with the weight of 20 cases. The pooled variance is
    shrunk towards (0.2 voxels)², with the weight of one.
    """
    median = np.median(biases)
    scales = np.full(len(centres), max(np.median(np.abs(biases - median)), MIN_STYLE_SCALE_VOXELS))
    weights = np.append(np.full(len(centres), 0.9 / len(centres)), 0.1)
    for _ in range(60):
        mixture = StyleMixture(np.append(centres, median), np.append(scales, max(0.5, 6 * scales.min())), weights)
        log_densities = mixture.compute_log_densities(biases)
        posteriors = np.exp(log_densities - log_densities.max(axis=1, keepdims=True))
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        weights = (posteriors.sum(axis=0) + 0.5) / (len(biases) + 0.5 * len(weights))
        squared_z = ((biases[:, None] - centres) / scales) ** 2
        case_weights = posteriors[:, :-1] * (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + squared_z)
        centres = biases @ case_weights / (case_weights.sum(axis=0) + 1e-9)
        squares, counts = (case_weights * (biases[:, None] - centres) ** 2).sum(axis=0), posteriors[:, :-1].sum(axis=0)
        pooled_variance = (squares.sum() + 0.2**2) / (counts.sum() + 1)
        scales = np.sqrt((squares + 20 * pooled_variance) / (counts + 20)).clip(min=MIN_STYLE_SCALE_VOXELS)
    return mixture
