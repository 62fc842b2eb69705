"""Reading and validating classification samples."""

import numpy as np
import pytest
from builders import (
    make_bar_images,
    make_block_mask,
    make_scan,
    make_signals,
    write_manifest_rows,
    write_nifti_file,
    write_raster_file,
    write_wfdb_record,
)
from dataset_builders import read_sample

import stocot_seg
from stocot_seg import InputError


@pytest.mark.parametrize(
    ("stored_shape", "expected_shape"),
    [((50,), (1, 50)), ((90, 12), (12, 90)), ((9, 8), (1, 9, 8)), ((9, 8, 3), (3, 9, 8)), ((7, 9, 8), (1, 7, 9, 8))],
)
def test_sample_reader_infers_channel_axis_from_shape(tmp_path, stored_shape, expected_shape):
    np.save(tmp_path / "a.npy", np.zeros(stored_shape))
    assert read_sample(tmp_path / "a.npy").array.shape == expected_shape


def test_sample_reader_is_invariant_to_stored_orientation(tmp_path):
    scan = make_scan(make_block_mask())
    expected = read_sample(write_nifti_file(tmp_path / "a.nii", scan, np.eye(4))).array
    rotated_affine = np.array([[0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1.0]])
    assert np.array_equal(
        expected, read_sample(write_nifti_file(tmp_path / "b.nii", scan.swapaxes(0, 1)[::-1], rotated_affine)).array
    )


def test_wfdb_leads_are_matched_by_name_and_scaled_to_millivolts(tmp_path):
    values = make_signals([1, 0])
    record = read_sample(write_wfdb_record(tmp_path / "a", 1000 * values[:, ::-1], names=["v2", "v1"], unit="uV"))
    assert record.match_channels(["V1", "V2"]).array == pytest.approx(values.T, abs=1e-3)
    with pytest.raises(InputError, match="has the channels v2, v1, but I, V1"):
        record.match_channels(["I", "V1"])


def test_check_reports_all_sample_problems(tmp_path):
    files = [
        write_raster_file(tmp_path / f"{index}.png", pixels) for index, pixels in enumerate(make_bar_images([0, 1, 0]))
    ]
    np.save(tmp_path / "signal.npy", make_signals([1]))
    np.save(tmp_path / "nan.npy", np.full((12, 12), np.nan))
    files += [tmp_path / name for name in ("signal.npy", "nan.npy", "absent.png", "0.png")]
    rows = [
        {"id": index, "image": file, "label_a": -1 if index == 2 else index % 2} for index, file in enumerate(files)
    ]
    messages = "\n".join(stocot_seg.check(write_manifest_rows(tmp_path, rows)).problems)
    for expected in ("'-1'. Give 0 or 1", "a signal where a 2D image", "NaN", "absent.png", "0, 6: are duplicates"):
        assert expected in messages
