"""Decoding of DICOM pixel data that other tools wrote."""

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813

from stocot_seg.io.formats import read_volume


@pytest.fixture
def formats(real_data):
    return real_data / "formats"


@pytest.mark.parametrize("name", ["RLE", "big_endian", "jpeg_2k_lossless", "jpeg_ls_lossless"])
def test_decoding_is_independent_of_transfer_syntax(formats, name):
    expected, actual = (
        read_volume(formats / "pydicom_data" / f"emri_small{suffix}.dcm") for suffix in ("", f"_{name}")
    )
    assert np.array_equal(expected.array, actual.array)


@pytest.mark.parametrize("name", ["JPEG-LL.dcm", "693_UNCR.dcm", "MR2_J2KR.dcm"])
def test_decoding_matches_simpleitk(formats, name):
    path = formats / "pydicom_data" / name
    assert np.allclose(read_volume(path).array[0].T, sitk.GetArrayFromImage(sitk.ReadImage(path)), atol=1e-2)
