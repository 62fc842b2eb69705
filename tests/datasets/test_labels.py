"""Encoding label values and partial annotations."""

import numpy as np
import pytest
from builders import make_block_mask, make_scan, write_manifest_rows, write_nifti_file, write_volume_dataset
from dataset_builders import MASK_2D, read_encoded_case, write_raster_dataset
from PIL import Image

from stocot_seg import InputError
from stocot_seg.core.arrays import IGNORE_INDEX
from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.datasets.scans import read_labelled_scan
from stocot_seg.segmentation.statistics import collect_statistics


def test_label_set_merges_white_across_bit_depths(tmp_path):
    white = (MASK_2D > 0).astype(np.uint8) * 255
    directory = write_raster_dataset(
        tmp_path, MASK_2D > 0, white, np.dstack([white] * 3), np.dstack([white * 0 + 255] * 3 + [white])
    )
    for index in range(4):
        classes, labels, _ = read_encoded_case(directory, index)
        assert labels.names == ["background", "255"]
        assert np.array_equal(classes[0, ..., 0].T, MASK_2D > 0)


def test_anti_aliased_mask_is_rejected(tmp_path):
    anti_aliased = Image.fromarray((MASK_2D > 0).astype(np.uint8) * 255).rotate(20, Image.Resampling.BICUBIC)
    with pytest.raises(InputError, match="without anti-aliasing"):
        read_encoded_case(write_raster_dataset(tmp_path, anti_aliased))


def test_encode_maps_ignore_label_to_ignore_index(tmp_path):
    classes, labels, _ = read_encoded_case(
        write_volume_dataset(tmp_path, 1, make_block_mask(values=(-1, 4))), ignore_label=-1
    )
    assert labels.names == ["background", "4"]
    assert np.array_equal(classes[0], np.array([0, IGNORE_INDEX, 1])[make_block_mask()])


def read_drawn_as(source, **options):
    statistics = collect_statistics(open_dataset(source, ReadOptions(**options))).require_valid()
    masks = [read_labelled_scan(case, statistics.dataset.options)[1] for case in statistics.dataset.cases]
    return statistics.labels.names, [
        statistics.labels.get_drawn_as(case, mask).tolist()
        for case, mask in zip(statistics.dataset.cases, masks, strict=True)
    ]


def test_get_drawn_as_treats_structure_without_file_as_unannotated(tmp_path):
    liver, spleen = (
        write_nifti_file(tmp_path / f"{number}.nii", (make_block_mask() == number).astype(np.uint8))
        for number in (1, 2)
    )
    images = [
        write_nifti_file(tmp_path / f"image{number}.nii", make_scan(make_block_mask(), number)) for number in range(2)
    ]
    rows = [
        {"image": images[0], "label_liver": liver, "label_spleen": spleen},
        {"image": images[1], "label_spleen": spleen},
    ]
    assert read_drawn_as(write_manifest_rows(tmp_path, rows)) == (
        ["background", "liver", "spleen"],
        [[0, 1, 2], [0, 0, 2]],
    )


def test_get_drawn_as_uses_annotated_and_drawn_as_columns(tmp_path):
    manifest = write_volume_dataset(tmp_path, 3, annotated=["", "1", ""], drawn_as=["", "", "2=1"])
    for index in (1, 2):
        write_nifti_file(tmp_path / "labels" / f"case{index}.nii.gz", make_block_mask(values=(1, 0)))
    assert read_drawn_as(manifest)[1] == [[0, 1, 2], [0, 1, 0], [0, 1, 1]]


def test_mask_with_unannotated_label_is_rejected(tmp_path):
    with pytest.raises(InputError, match="case1: its mask holds '2', but its row says it was not annotated"):
        read_drawn_as(write_volume_dataset(tmp_path, 2, annotated=["", "1"]))
