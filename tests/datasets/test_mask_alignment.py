"""Alignment of masks to their images in world space."""

import nibabel as nib
import numpy as np
import pytest
from builders import OBLIQUE_AFFINE, make_block_mask, make_scan, read_pair, write_nifti_file

from stocot_seg import InputError


def make_shifted_affine(offset_voxels):
    return OBLIQUE_AFFINE @ nib.affines.from_matvec(np.eye(3), offset_voxels)


@pytest.fixture
def image(tmp_path):
    return write_nifti_file(tmp_path / "image.nii.gz", make_scan(make_block_mask()))


def test_alignment_accepts_rounding_errors_in_header(image, tmp_path):
    _, mask = read_pair(
        image, write_nifti_file(tmp_path / "mask.nii", make_block_mask(), make_shifted_affine([0.004, 0, 0]) * 1.00001)
    )
    assert np.array_equal(mask.values[0], make_block_mask())


def test_alignment_pads_cropped_mask(image, tmp_path):
    _, mask = read_pair(
        image,
        write_nifti_file(tmp_path / "mask.nii", make_block_mask()[2:16, 1:12, 1:], make_shifted_affine([2, 1, 1])),
    )
    assert np.array_equal(mask.values[0], make_block_mask())


@pytest.mark.parametrize("offset", [[0.4, 0, 0], [9, 0, 0]], ids=["between voxels", "partly outside"])
def test_alignment_rejects_other_grid_and_names_both_options(image, tmp_path, offset):
    with pytest.raises(InputError, match=r"mask\.nii.*another grid.*--align resample.*--align voxel-order"):
        read_pair(image, write_nifti_file(tmp_path / "mask.nii", make_block_mask(), make_shifted_affine(offset)))


def test_align_resample_resamples_finer_mask(image, tmp_path):
    finer_affine = OBLIQUE_AFFINE @ nib.affines.from_matvec(np.diag([0.5, 1, 1]), [-0.25, 0, 0])
    _, mask = read_pair(
        image,
        write_nifti_file(tmp_path / "mask.nii", make_block_mask().repeat(2, axis=0), finer_affine),
        align="resample",
    )
    assert np.array_equal(mask.values[0], make_block_mask())


def test_align_voxel_order_ignores_header(image, tmp_path):
    _, mask = read_pair(
        image, write_nifti_file(tmp_path / "mask.nii", make_block_mask(), np.eye(4)), align="voxel-order"
    )
    assert np.array_equal(mask.values[0], make_block_mask())
