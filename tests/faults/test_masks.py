import numpy as np
import pytest
from builders import make_block_mask

from stocot_seg.core.arrays import IGNORE_INDEX
from stocot_seg.faults.masks import MASK_FAULTS, FaultContext, plant_fault


def make_context():
    return FaultContext(np.random.default_rng(0), axes=[0, 1, 2], annotated=[1, 2])


@pytest.mark.parametrize("kind", MASK_FAULTS)
def test_plant_fault_preserves_input_and_ignored_voxels(kind):
    mask = np.pad(make_block_mask(), 8).astype(np.uint8)
    mask[:, 14] = IGNORE_INDEX
    original = mask.copy()
    faulty, planted_kind = plant_fault(mask, kind, make_context())
    assert planted_kind == kind
    assert np.array_equal(mask, original)
    assert np.array_equal(faulty == IGNORE_INDEX, mask == IGNORE_INDEX)


def test_plant_fault_leaves_empty_mask_unchanged():
    faulty, planted_kind = plant_fault(np.zeros((4, 4, 4), np.uint8), "mix", make_context())
    assert planted_kind == "none"
    assert not faulty.any()
