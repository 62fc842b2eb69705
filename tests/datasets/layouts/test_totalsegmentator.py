"""The TotalSegmentator layout."""

import numpy as np
from builders import make_block_mask, make_scan, read_voxels, write_nifti_file

import stocot_seg
from stocot_seg.datasets.layouts import open_dataset


def test_binary_masks_per_structure_merge_into_one_label_map(tmp_path):
    write_nifti_file(tmp_path / "data" / "s01" / "ct.nii.gz", make_scan(make_block_mask()))
    for value, name in enumerate(["aorta", "liver", "spleen"], 1):
        write_nifti_file(
            tmp_path / "data" / "s01" / "segmentations" / f"{name}.nii.gz",
            (make_block_mask() == value).astype(np.uint8),
        )
    stocot_seg.convert(tmp_path / "data", tmp_path / "out")
    assert np.array_equal(read_voxels(tmp_path / "out" / "labels" / "s01.nii.gz"), make_block_mask())
    assert open_dataset(tmp_path / "out").names == {0: "background", 1: "aorta", 2: "liver", 3: "spleen"}
