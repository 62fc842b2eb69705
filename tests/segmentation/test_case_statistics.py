"""Validating segmentation cases."""

import re

import numpy as np
from builders import make_block_mask, make_scan, write_nifti_file, write_volume_dataset

import stocot_seg


def test_check_reports_all_case_problems(tmp_path):
    manifest = write_volume_dataset(tmp_path, 10, patient=[*"abcdefgh", "p", "P"], split=[""] * 9 + ["test"])
    images = tmp_path / "images"
    write_nifti_file(images / "case0.nii.gz", np.where(make_block_mask() == 2, np.nan, 1).astype(np.float32))
    write_nifti_file(images / "case1.nii.gz", make_block_mask() * 0)
    (images / "case2.nii.gz").unlink()
    (images / "case3.nii.gz").write_bytes((images / "case3.nii.gz").read_bytes()[:3000])
    write_nifti_file(images / "case4.nii.gz", np.stack([make_scan(make_block_mask(), 20)] * 2, axis=-1))
    write_nifti_file(images / "case5.nii.gz", make_scan(make_block_mask(), 6))
    write_nifti_file(tmp_path / "labels" / "case7.nii.gz", make_block_mask(), np.eye(4))
    expected = [
        "case0.*NaN",
        "case1.*0 everywhere",
        "case2.*no such file",
        "case3.*cannot be read",
        "case7.*another grid",
        "case4: has 2 channels",
        "both sides of a split",
        "case5, case6: are duplicates",
    ]
    for problem, pattern in zip(stocot_seg.check(manifest).problems, expected, strict=True):
        assert re.search(pattern, problem)
