"""Writing of DICOM-SEG for series that other tools wrote."""

import highdicom as hd
import numpy as np
import pytest
from builders import TINY_CONFIG, read_pair, write_manifest_rows

import stocot_seg
from stocot_seg.io.formats import read_volume


@pytest.fixture
def formats(real_data):
    return real_data / "formats"


@pytest.mark.parametrize(
    ("image", "label"), [("ct-3slice", "liver_seg.nrrd"), ("24x38x3/multiframe/mf.dcm", "24x38x3/seg/label.seg")]
)
def test_predicted_seg_and_nifti_are_on_grid_of_real_series(formats, tmp_path, image, label):
    data = write_manifest_rows(
        tmp_path, [{"id": "ct", "image": formats / "dcmqi" / image, "label": formats / "dcmqi" / label}]
    )
    stocot_seg.train(data, tmp_path / "run", steps=2, config=TINY_CONFIG)
    nifti, seg = (
        stocot_seg.predict(tmp_path / "run", data, tmp_path / mask_format, format=mask_format)["ct"]
        for mask_format in ("same", "dicom-seg")
    )
    written = read_volume(nifti)
    assert np.allclose(written.grid.affine, read_volume(formats / "dcmqi" / image).grid.affine, atol=1e-4)
    assert np.array_equal(read_pair(formats / "dcmqi" / image, seg)[1].values, written.array)
    assert hd.seg.segread(seg).get_volume(combine_segments=True).array.sum() == written.array.sum()
