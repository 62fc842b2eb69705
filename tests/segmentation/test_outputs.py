"""Writing masks."""

import numpy as np
import pytest
from dataset_builders import MASK_2D, read_encoded_case, write_raster_dataset
from hypothesis import given, strategies as st
from PIL import Image

from stocot_seg.io.output import escape_file_stem
from stocot_seg.segmentation.outputs import write_mask


def make_palette_image(mask):
    image = Image.fromarray(mask.astype(np.uint8))
    image.putpalette([0, 0, 0, 200, 0, 0, 0, 90, 0])
    return image


@pytest.mark.parametrize(
    "stored",
    [
        np.array([0, 100, 200], np.uint8)[MASK_2D],
        np.array([50, 100, 200], np.uint8)[MASK_2D],
        np.array([0, 300, 60000], np.uint16)[MASK_2D],
        np.array([(0, 0, 0), (0, 0, 255), (255, 0, 0)], np.uint8)[MASK_2D],
        make_palette_image(MASK_2D),
    ],
    ids=["0 100 200", "no zero", "16 bits", "rgb", "palette"],
)
def test_write_mask_restores_raster_values_and_palette(tmp_path, stored):
    classes, labels, scan = read_encoded_case(write_raster_dataset(tmp_path, stored))
    assert np.array_equal(classes[0, ..., 0].T, MASK_2D)
    with Image.open(write_mask(tmp_path / "out", "0", classes, scan.source, labels)) as written:
        assert np.array_equal(written, stored)
        assert written.getpalette() == (stored.getpalette() if isinstance(stored, Image.Image) else None)


@given(st.text("./\\%2Ea:", min_size=1), st.text("./\\%2Ea:", min_size=1))
def test_case_ids_escape_to_distinct_file_names_without_separators(first, second):
    assert not set(escape_file_stem(first)) & set("/\\:")
    assert not escape_file_stem(first).startswith(".")
    assert (escape_file_stem(first) == escape_file_stem(second)) == (first == second)
