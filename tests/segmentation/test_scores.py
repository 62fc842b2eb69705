import json
import subprocess
import sys

import numpy as np
import pytest
from builders import (
    make_block_mask,
    read_csv_rows,
    write_manifest_rows,
    write_nifti_file,
    write_raster_file,
    write_volume_dataset,
)
from medpy.metric import binary

import stocot_seg
from stocot_seg import InputError

ANISOTROPIC_AFFINE = np.diag([0.5, 2, 3, 1])


def evaluate_masks(directory, predictions, reference=None, **options):
    manifest = write_volume_dataset(directory, len(predictions), reference, ANISOTROPIC_AFFINE)
    for index, mask in enumerate(predictions):
        write_nifti_file(directory / "pred" / f"case{index}.nii.gz", mask, ANISOTROPIC_AFFINE)
    return stocot_seg.evaluate(directory / "pred", manifest, directory / "scores", **options)


def test_evaluate_measures_in_millimetres_on_native_grid(tmp_path):
    prediction = make_block_mask()
    prediction[2:7, 11:13, 1:-3] = 1
    evaluate_masks(tmp_path, [prediction])
    first_row, second_row = read_csv_rows(tmp_path / "scores" / "cases.csv")
    assert list(first_row)[:6] == ["id", "label", "dice", "hd", "hd95", "assd"]
    expected = {
        "dice": 16 / 18,
        "iou": 0.8,
        "hd": 4,
        "volume_error_ml": 5 * 2 * 12 * 3 / 1000,
        "volume_error_percent": 25,
    }
    assert {name: float(first_row[name]) for name in expected} == pytest.approx(expected)
    assert (second_row["label"], second_row["dice"], second_row["hd"]) == ("2", "1", "0")


def test_evaluate_scores_swapped_labels_as_zero(tmp_path):
    assert evaluate_masks(tmp_path, [make_block_mask(values=(2, 1))]).dice == 0


def test_evaluate_counts_missed_spurious_and_absent_labels(tmp_path):
    reference = make_block_mask(values=(1, 0))
    summary = evaluate_masks(tmp_path, [reference, reference * 0, make_block_mask()], reference).summary
    first, second = summary["labels"]["1"], summary["labels"]["2"]
    assert (first["dice"]["mean"], first["missed"], first["hd"]["count"]) == (pytest.approx(2 / 3), 1, 2)
    assert (second["dice"]["mean"], second["spurious"], second["absent"], second["hd"]["mean"]) == (0, 1, 2, None)


@pytest.mark.parametrize(
    ("options", "definition"), [({}, "larger"), ({"hd95": "pooled"}, "pooled"), ({"medpy": True}, "pooled")]
)
def test_evaluate_records_hd95_definition(tmp_path, options, definition):
    prediction = make_block_mask()
    prediction[16:19, 14:17, 12:15] = 1
    row = evaluate_masks(tmp_path, [prediction], **options).cases[0]
    assert row["hd95_definition"] == definition
    assert json.loads((tmp_path / "scores" / "summary.json").read_text())["hd95_definition"].startswith(definition)
    assert row["hd95"] > 5 if definition == "larger" else row["hd95"] == 0


def test_evaluate_skips_ignored_voxels_and_unannotated_labels(tmp_path):
    prediction = make_block_mask()
    prediction[17:, :3] = 1
    reference = np.where(prediction != make_block_mask(), 9, make_block_mask(values=(1, 0))).astype(np.int16)
    write_nifti_file(tmp_path / "pred" / "case0.nii.gz", prediction)
    manifest = write_volume_dataset(tmp_path, 1, reference, annotated=["1"])
    rows = stocot_seg.evaluate(tmp_path / "pred", manifest, config={"data": {"ignore_label": 9}}).cases
    assert [(row["label"], row["dice"]) for row in rows] == [("1", 1)]


def test_evaluate_measures_raster_outlines_in_pixels(tmp_path):
    reference = np.hypot(*(np.indices((40, 40)) - 20)) < 12
    prediction = np.roll(reference, 3, axis=1)
    write_raster_file(tmp_path / "pred" / "a.png", prediction.astype(np.uint8) * 255)
    write_raster_file(tmp_path / "truth" / "a_mask.png", reference)
    (row,) = stocot_seg.evaluate(tmp_path / "pred", tmp_path / "truth").cases
    assert (row["unit"], row["hd"], row["assd"]) == ("pixel", 3, pytest.approx(binary.assd(prediction, reference)))


def test_evaluate_rejects_missing_prediction(tmp_path):
    mask_path = write_nifti_file(tmp_path / "pred" / "a.nii", make_block_mask())
    manifest = write_manifest_rows(tmp_path, [{"id": case_id, "label": mask_path} for case_id in "ab"])
    with pytest.raises(InputError, match=r"no mask for 1 of the 2 cases \(b\)"):
        stocot_seg.evaluate(tmp_path / "pred", manifest)


def test_evaluate_imports_neither_medpy_nor_torch():
    code = "import sys, stocot_seg.cli.commands; stocot_seg.evaluate; print({'medpy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
