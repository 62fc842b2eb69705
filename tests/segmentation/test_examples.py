"""The training examples of masks."""

import numpy as np
from hypothesis import given, strategies as st

from stocot_seg.segmentation.examples import Correction


@given(st.integers(0, 1000))
def test_correction_applies_to_any_box_of_its_mask(seed):
    rng = np.random.default_rng(seed)
    labels, corrected = rng.integers(3, size=(2, 3, 4, 4), dtype=np.uint8).repeat(2, axis=3)
    box = tuple(slice(start := int(rng.integers(size)), int(rng.integers(start, size)) + 1) for size in labels.shape)
    assert np.array_equal(Correction.from_masks(labels, corrected).apply_to(labels[box], box), corrected[box])
