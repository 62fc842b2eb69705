"""The ACDC layout."""

import numpy as np
from builders import make_block_mask, make_scan, read_csv_rows, read_voxels, write_nifti_file

import stocot_seg


def test_acdc_layout_yields_labelled_frames_with_phases(tmp_path):
    directory = tmp_path / "acdc" / "training" / "patient001"
    cine = np.stack([make_scan(make_block_mask(), seed) for seed in range(6)], axis=-1)
    write_nifti_file(directory / "patient001_4d.nii.gz", cine)
    for frame in (1, 4):
        write_nifti_file(directory / f"patient001_frame0{frame}_gt.nii.gz", make_block_mask())
    (directory / "Info.cfg").write_text("ED: 1\nES: 4\n")
    rows = read_csv_rows(stocot_seg.convert(tmp_path / "acdc", tmp_path / "out"))
    assert [(row["patient"], row["phase"]) for row in rows] == [("patient001", "ED"), ("patient001", "ES")]
    assert np.array_equal(read_voxels(tmp_path / "out" / rows[1]["image"]), cine[..., 3])
