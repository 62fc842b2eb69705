"""Sampling augmented patches."""

import numpy as np
import torch
from builders import make_block_mask
from hypothesis import given, strategies as st

from stocot_seg.core.settings import Augmentation, Plan
from stocot_seg.datasets.case import Case
from stocot_seg.segmentation.examples import Example
from stocot_seg.segmentation.patches import PatchSampler


def sample_batch(dimensions, seed, **augmentation):
    """Return patches of an image whose channels are its own coordinates plus one, and the image's mask."""
    labels = make_block_mask((20, 18, 30)).astype(np.uint8)
    image, anchors = np.indices(labels.shape, np.float32) + 1, np.insert(np.argwhere(labels), 0, 1, axis=1)
    example = Example(Case("a", {}), image, labels, np.arange(3), anchors)
    plan = Plan(dimensions=dimensions, patch=(16, 24, 8)[:dimensions], spacing=(1, 2, 1)[:dimensions], batch=6)
    sampler = PatchSampler([example], plan, Augmentation(intensity=0, **augmentation), torch.device("cpu"))
    return sampler(np.random.default_rng(seed)), labels


@given(st.sampled_from([2, 3]), st.integers(0, 1000))
def test_patch_sampler_placements_give_source_of_each_voxel(dimensions, seed):
    batch, labels = sample_batch(dimensions, seed, flips=True, quarter_turns=True)
    shape = (1, *batch.labels.shape[1:])[-3:]
    offsets = np.argwhere(np.ones(shape)) - (np.array(shape) - 1) / 2
    for image, patch, placement in zip(
        batch.inputs.flatten(2).numpy(), batch.labels.flatten(1).numpy(), batch.placements.numpy(), strict=True
    ):
        source = offsets @ placement[:3, :3].T + placement[:3, 3]
        inside = ((source >= 0) & (source <= np.array(labels.shape) - 1)).all(axis=1)
        unambiguous = inside & (np.abs(source % 1 - 0.5) > 1e-3).all(axis=1)
        assert np.allclose(image.T[inside] - 1, source[inside], atol=1e-3)
        assert np.array_equal(patch[unambiguous], labels[tuple(source[unambiguous].round().astype(int).T)])
        assert (patch[((source < -0.51) | (source > np.array(labels.shape) - 0.49)).any(axis=1)] == 255).all()


@given(st.sampled_from([2, 3]), st.integers(0, 1000))
def test_patch_sampler_does_not_flip_by_default(dimensions, seed):
    assert (sample_batch(dimensions, seed)[0].placements.diagonal(dim1=1, dim2=2) > 0).all()
