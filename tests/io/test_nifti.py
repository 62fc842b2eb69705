"""The geometry of NIfTI files."""

import nibabel as nib
import numpy as np
from builders import OBLIQUE_AFFINE, make_block_mask

from stocot_seg.io.formats import read_volume


def test_read_nifti_prefers_sheared_sform_to_qform(tmp_path):
    sheared = OBLIQUE_AFFINE.copy()
    sheared[1, 2] = 0.4
    file = nib.Nifti1Image(make_block_mask(), sheared)
    file.set_qform(np.diag([2.0, 2, 2, 1]), "scanner")
    nib.save(file, tmp_path / "scan.nii")
    assert np.allclose(read_volume(tmp_path / "scan.nii").grid.affine, sheared)


def test_read_nifti_converts_metres_to_millimetres(tmp_path):
    file = nib.Nifti1Image(make_block_mask(), np.diag([0.002, 0.002, 0.003, 1]))
    file.header.set_xyzt_units("meter")
    nib.save(file, tmp_path / "scan.nii")
    assert np.allclose(read_volume(tmp_path / "scan.nii").grid.spacing_mm, [2, 2, 3])
