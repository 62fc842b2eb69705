"""Detecting patients that leak across splits."""

from builders import make_block_mask, make_scan, write_nifti_file, write_volume_dataset

import stocot_seg


def test_check_reports_duplicate_across_splits_despite_different_patients(tmp_path):
    manifest = write_volume_dataset(tmp_path, 2, patient="ab", split=["train", "test"])
    write_nifti_file(tmp_path / "images" / "case1.nii.gz", make_scan(make_block_mask(), 0))
    assert "both sides of a split" in stocot_seg.check(manifest).problems[0]
