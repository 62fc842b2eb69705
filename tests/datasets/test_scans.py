"""Validating image files."""

import numpy as np
from builders import make_block_mask, write_manifest_rows, write_nifti_file

import stocot_seg


def test_check_rejects_oversized_header_before_reading_voxels(tmp_path):
    path = write_nifti_file(tmp_path / "scan.nii", make_block_mask())
    content = bytearray(path.read_bytes())
    for axis_length, cause in ((900, "more than the file holds"), (30000, "must hold between 1 and")):
        content[42:48] = np.full(3, axis_length, np.int16).tobytes()
        path.write_bytes(content)
        assert cause in stocot_seg.check(write_manifest_rows(tmp_path, [{"image": path, "label": path}])).problems[0]
