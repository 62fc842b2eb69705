"""Assembly of DICOM series into volumes."""

import numpy as np
import pytest
from builders import make_square_contour, read_pair, write_dicom_series, write_rtstruct

from stocot_seg import InputError
from stocot_seg.core.geometry import reindex_to_grid
from stocot_seg.io.formats import read_volume

SLICES = np.random.default_rng(0).integers(0, 4000, (5, 18, 20))


def test_read_dicom_sorts_by_position_and_ignores_other_files(tmp_path):
    write_dicom_series(tmp_path, SLICES, names=["z", "IM10", "3.dcm", "IM2", "1.2.840.5"])
    (tmp_path / "notes.txt").write_text("not DICOM")
    (tmp_path / "copy.dcm").write_bytes((tmp_path / "z").read_bytes())
    dicomdir = write_dicom_series(tmp_path / "other", SLICES[:1])[0]
    del dicomdir.PixelData
    dicomdir.save_as(tmp_path / "other" / "0.dcm")
    (tmp_path / "other" / "0.dcm").rename(tmp_path / "DICOMDIR")
    volume = read_volume(tmp_path)
    assert np.array_equal(volume.array[0].T, SLICES)
    assert np.allclose(volume.grid.affine, [[-0.75, 0, 0, 10], [0, -0.5, 0, -20], [0, 0, 2, 0], [0, 0, 0, 1]])


def test_read_dicom_rejects_missing_slice_and_reports_gap(tmp_path):
    write_dicom_series(tmp_path, SLICES, depths=[0, 1, 2, 4, 5])
    with pytest.raises(InputError, match=r"gap of 2 mm between 2\.dcm and 3\.dcm.* 1 mm apart"):
        read_volume(tmp_path)


def test_read_dicom_rescales_each_slice_once(tmp_path):
    write_dicom_series(
        tmp_path, SLICES[:2], each=[{"RescaleSlope": slope, "RescaleIntercept": -1024} for slope in (1, 0.5)]
    )
    assert np.array_equal(read_volume(tmp_path).array[0].T, SLICES[:2] * [[[1]], [[0.5]]] - 1024)


def test_read_dicom_inverts_monochrome1_once(tmp_path):
    write_dicom_series(tmp_path, SLICES, PhotometricInterpretation="MONOCHROME1", RescaleSlope=2, RescaleIntercept=0)
    assert np.array_equal(read_volume(tmp_path).array[0].T, 2 * (4095 - SLICES))


def test_read_dicom_sorts_cine_frames_by_time(tmp_path):
    write_dicom_series(tmp_path, SLICES[:4], depths=[0, 8, 0, 8], each=[{"TriggerTime": ms} for ms in (40, 0, 0, 40)])
    volume = read_volume(tmp_path)
    assert volume.layers == "time"
    assert np.array_equal(volume.array.transpose(0, 3, 2, 1), SLICES[[[2, 1], [0, 3]]])


def test_read_dicom_rejects_coincident_images_without_times(tmp_path):
    write_dicom_series(tmp_path, SLICES[:4], depths=[0, 8, 0, 8])
    with pytest.raises(InputError, match="lie at one position"):
        read_volume(tmp_path)


@pytest.fixture
def two_series(tmp_path):
    write_dicom_series(tmp_path / "scan", SLICES, SeriesNumber=3)
    return write_dicom_series(tmp_path / "scan", SLICES[:3] + 1, names=["a", "b", "c"], SeriesNumber=7)


def test_read_dicom_lists_several_series_and_selects_by_number(tmp_path, two_series):
    with pytest.raises(InputError, match=r"2 series \(number 3, CT, 5 files.*number 7, CT, 3 files.*'series' column"):
        read_volume(tmp_path / "scan")
    assert np.array_equal(read_volume(tmp_path / "scan", series="7").array[0].T, SLICES[:3] + 1)


def test_read_dicom_selects_series_referenced_by_segmentation(tmp_path, two_series):
    scan, _ = read_pair(
        tmp_path / "scan", write_rtstruct(tmp_path / "rt.dcm", two_series[0], {"a": [(0, make_square_contour(2, 5))]})
    )
    assert np.array_equal(scan.array[0, 0].T, SLICES[:3] + 1)


def test_read_dicom_reads_multiframe_file_like_its_series(real_data):
    series, multiframe = (
        read_volume(real_data / "formats" / "dcmqi" / "24x38x3" / name) for name in ("image", "multiframe/mf.dcm")
    )
    assert np.array_equal(reindex_to_grid(multiframe.array, multiframe.grid, series.grid), series.array)
