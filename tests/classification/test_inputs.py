import numpy as np
import pytest
import torch

from stocot_seg.classification.inputs import create_inputs
from stocot_seg.core.settings import Augmentation, Plan
from stocot_seg.transforms.intensity import jitter_colour


def test_sample_augmented_does_not_blur():
    texture = np.random.default_rng(0).normal(size=(1, 32, 32)).astype(np.float32)
    inputs = create_inputs([texture], Plan(patch=(32, 32)), Augmentation(intensity=0), torch.device("cpu"))
    batch = inputs.sample_augmented(np.zeros(20, int), np.random.default_rng(0))
    assert batch.std() == pytest.approx(texture.std(), rel=0.03)


def test_jitter_colour_changes_colours_and_preserves_grey():
    images = torch.tensor([[1.0, 1, 1], [1, 0, -1]]).T.expand(50, 3, 2)
    jittered = jitter_colour(images, 0.3, np.random.default_rng(0))
    assert torch.allclose(jittered[..., 0], images[..., 0])
    assert jittered[..., 1].std(dim=0).min() > 0.1
    assert (jittered[:, 0, 1] > jittered[:, 2, 1]).all()  # in a red pixel, red stays above blue
