"""Inference on tensors."""

import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st

from stocot_seg.core.settings import Plan
from stocot_seg.segmentation.networks import create_unet
from stocot_seg.segmentation.predictor import Predictor


def create_predictor(dimensions):
    """Return a predictor with an untrained U-Net, for two channels and three classes."""
    plan = Plan(dimensions=dimensions, network="subpixel", patch=(16,) * dimensions, widths=(4, 4, 4))
    torch.manual_seed(0)
    network = torch.nn.Sequential(create_unet(plan, 2, 3), torch.nn.Softmax(dim=1))
    return Predictor(network.eval().requires_grad_(False), plan)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_predictor_maps_tensors_to_probability_tensors(dimensions):
    predictor = create_predictor(dimensions)
    patches = torch.randn(2, 2, *predictor.plan.patch)
    ((box, block),) = predictor.predict_blocks(torch.randn(2, 5, 11, 19), (5, 22, 9))
    assert box == np.s_[0:5, 0:22, 0:9]
    for probabilities, shape in ((predictor(patches)[0], predictor.plan.patch), (block, (5, 22, 9))):
        assert isinstance(probabilities, torch.Tensor)
        assert (probabilities.shape, probabilities.dtype) == ((3, *shape), torch.float32)
        assert torch.allclose(probabilities.sum(dim=0), torch.ones(shape), atol=1e-5)


@pytest.mark.parametrize("max_block_voxels", [2**20, 2500], ids=["one batch", "several batches"])
@pytest.mark.parametrize("shape", [(1, 21, 26), (1, 30, 40), (1, 9, 13)], ids=["same", "larger", "smaller"])
def test_predict_slices_equals_predict_blocks_per_image(monkeypatch, shape, max_block_voxels):
    monkeypatch.setattr("stocot_seg.segmentation.predictor._MAX_BLOCK_VOXELS", {2: max_block_voxels})
    predictor = create_predictor(2)
    images = list(10 * torch.randn(5, 2, 1, 21, 26))
    batched = predictor.predict_slices(images, shape)
    assert not torch.allclose(batched[0], batched[1], atol=1e-3)
    for image, actual in zip(images, batched, strict=True):
        ((_, expected),) = predictor.predict_blocks(image, shape)
        torch.testing.assert_close(actual, expected)


@given(st.sampled_from([2, 3]), st.tuples(*[st.integers(1, 40)] * 3), st.sampled_from([0.6, 1, 2.3]))
def test_predict_blocks_are_bounded_and_equal_whole_image_prediction(dimensions, shape, zoom):
    image = torch.from_numpy(np.random.default_rng(0).standard_normal((2, *shape), np.float32))
    target = tuple(
        size if dimensions == 2 and axis == 0 else max(1, round(size * zoom)) for axis, size in enumerate(shape)
    )
    plan = Plan(dimensions=dimensions, patch=(16,) * dimensions, widths=(4, 4, 4))
    actual = np.full((2, *target), np.nan)

    def predict_patches(inputs):
        assert all(size % plan.stride == 0 for size in inputs.shape[2:])
        return inputs.softmax(dim=1)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("stocot_seg.segmentation.predictor._MAX_BLOCK_VOXELS", {dimensions: 1500})
        for box, block in Predictor(predict_patches, plan).predict_blocks(image, target):
            assert block[0].numel() <= 1500
            actual[:, *box] = block.numpy()
    expected = torch.nn.functional.interpolate(image.softmax(dim=0)[None], target, mode="trilinear")
    assert np.allclose(actual, expected[0], atol=1e-4)
