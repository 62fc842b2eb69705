import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st
from medpy.metric import binary
from monai import metrics
from scipy import ndimage

from stocot_seg import surface_distances


@st.composite
def generate_mask_pair(draw):
    """Draw two non-empty 2D or 3D masks, in either memory order, and a spacing."""
    shape = draw(st.lists(st.integers(2, 22), min_size=2, max_size=3))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    fields = [ndimage.gaussian_filter(rng.standard_normal(shape), draw(st.sampled_from([0, 1, 3]))) for _ in range(2)]
    masks = [
        np.asarray(field >= np.quantile(field, rng.uniform(0.3, 1)), order=draw(st.sampled_from("CF")))
        for field in fields
    ]
    return *masks, rng.uniform(0.3, 4, len(shape)).tolist()


@given(generate_mask_pair())
def test_surface_distances_match_medpy(arguments):
    actual = surface_distances(*arguments, hd95="pooled")
    expected = [metric(*arguments) for metric in (binary.hd, binary.hd95, binary.assd)]
    assert (actual.hd, actual.hd95, actual.assd) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@given(generate_mask_pair())
def test_surface_distances_match_monai(arguments):
    *masks, spacing = arguments
    tensors = [torch.from_numpy(mask.copy())[None, None] for mask in masks]
    options = {"include_background": True, "spacing": spacing}
    expected = [
        float(metrics.compute_hausdorff_distance(*tensors, **options)),
        float(metrics.compute_hausdorff_distance(*tensors, percentile=95, **options)),
        float(metrics.compute_average_surface_distance(*tensors, symmetric=True, **options)),
        float(metrics.compute_surface_dice(*tensors, class_thresholds=[2.0], **options)),
    ]
    actual = surface_distances(*arguments)
    assert (actual.hd, actual.hd95, actual.assd, actual.surface_dice) == pytest.approx(expected, rel=1e-4, abs=1e-5)


def test_surface_distances_support_sheared_grids():
    prediction, reference = np.zeros((2, 4, 4), bool)
    prediction[0, 0] = reference[1, 1] = True
    assert surface_distances(prediction, reference, [[1, 2], [0, 4]]).hd == 5


@pytest.mark.parametrize("name", ["prediction", "reference"])
def test_surface_distances_reject_empty_mask(name):
    masks = {"prediction": np.ones((4, 4), bool), "reference": np.ones((4, 4), bool), name: np.zeros((4, 4), bool)}
    with pytest.raises(ValueError, match=f"The {name} mask is empty"):
        surface_distances(**masks)
