"""Directories of DICOM series and their segmentations, as a PACS or planning system exports them."""

import highdicom as hd
import numpy as np
import pytest
from builders import (
    TINY_CONFIG,
    make_square_contour,
    read_csv_rows,
    read_pair,
    read_voxels,
    write_dicom_series,
    write_manifest_rows,
    write_rtstruct,
)

import stocot_seg
from stocot_seg.datasets.layouts import open_dataset

SLICES = np.random.default_rng(0).integers(0, 4000, (5, 18, 20))


@pytest.fixture
def export(tmp_path):
    """A directory with two patients, whose structures are numbered and spelt differently."""
    heart, lung = [(k, make_square_contour(2, 6)) for k in (1, 2)], [(k, make_square_contour(9, 14)) for k in (2, 3)]
    for n, structures in enumerate([{"Heart": heart, "Left_Lung": lung}, {"left lung": lung, "HEART": heart}]):
        source = write_dicom_series(tmp_path / "export" / f"p{n}" / "ct", SLICES + n, PatientID=f"SECRET-{n}")[0]
        write_rtstruct(tmp_path / "export" / "structures" / f"{1 - n}", source, structures)
    return tmp_path / "export"


def test_export_matches_series_by_reference_and_segments_by_name(export, tmp_path):
    rows = read_csv_rows(stocot_seg.convert(export, tmp_path / "out"))
    assert [(row["id"], row["patient"]) for row in rows] == [("p0_ct", "patient-0001"), ("p1_ct", "patient-0002")]
    first, second = (read_voxels(tmp_path / "out" / row["label"]) for row in rows)
    assert np.array_equal(first, second)
    assert np.bincount(first.ravel())[1:].tolist() == [50, 72]
    assert np.array_equal(read_voxels(tmp_path / "out" / rows[1]["image"]).T, SLICES + 1)


def test_export_puts_unlabelled_series_in_test_split_and_skips_localiser(export):
    write_dicom_series(export / "p0" / "scout", SLICES[:1], PatientID="SECRET-0")
    write_dicom_series(export / "p2" / "ct", SLICES + 2, PatientID="SECRET-2")
    splits = {case.id: case.split for case in open_dataset(export).cases}
    assert splits == {"p0_ct": "train", "p1_ct": "train", "p2_ct": "test"}


def test_export_reports_segmentation_without_series(export):
    for file in (export / "p0" / "ct").iterdir():
        file.unlink()
    assert "which is not in" in open_dataset(export).problems[0]


def test_outputs_from_export_contain_no_patient_data(export, tmp_path):
    stocot_seg.train(export, tmp_path / "run", steps=2, config=TINY_CONFIG)
    stocot_seg.audit(tmp_path / "run", tmp_path / "audit")
    stocot_seg.predict(tmp_path / "run", export, tmp_path / "pred")
    assert {row["label"] for row in stocot_seg.evaluate(tmp_path / "pred", export).cases} == {"Heart", "Left_Lung"}
    written = [path for name in ("run", "audit", "pred") for path in (tmp_path / name).rglob("*") if path.is_file()]
    for secret in (b"SECRET", b"Secret", b"19990203"):
        assert not [path for path in written if secret in path.read_bytes()]


@pytest.mark.parametrize("mask_format", ["dicom-seg", "seg.nrrd"])
def test_formats_with_segment_names_round_trip(export, tmp_path, mask_format):
    for case in open_dataset(export).cases:
        (tmp_path / "scores").mkdir(exist_ok=True)
        np.save(tmp_path / "scores" / f"{case.id}.npy", np.full((3, 5, 18, 20), 1 / 3))
    stocot_seg.audit(export, tmp_path / "audit", probabilities=tmp_path / "scores", format=mask_format)
    assert stocot_seg.evaluate(tmp_path / "audit" / "corrected", export).dice == 1
    if mask_format == "dicom-seg":
        seg = hd.seg.segread(tmp_path / "audit" / "corrected" / "p0_ct.dcm")
        sources = [hd.imread(export / "p0" / "ct" / f"{k}.dcm").SOPInstanceUID for k in range(5)]
        label_map = seg.get_pixels_by_source_instance(
            sources, combine_segments=True, assert_missing_frames_are_empty=True
        )
        assert np.array_equal(label_map.T, read_pair(export / "p0" / "ct", export / "structures" / "1")[1].values[0])
        assert [item.SegmentLabel for item in seg.SegmentSequence] == ["Heart", "Left_Lung"]


def test_check_reports_dicom_patient_in_two_splits(tmp_path):
    rows = []
    for n, (patient, split) in enumerate([("A", "train"), ("A", "test"), ("B", "train")]):
        source = write_dicom_series(tmp_path / f"scan{n}", SLICES + n, PatientID=patient)[0]
        label = write_rtstruct(tmp_path / f"rt{n}.dcm", source, {"a": [(0, make_square_contour(2, 5))]})
        rows.append({"image": f"scan{n}", "label": label, "split": split})
    (problem,) = stocot_seg.check(write_manifest_rows(tmp_path, rows)).problems
    assert "both sides of a split (scan0 in train, scan1 in test)" in problem
