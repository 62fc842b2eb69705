"""The `audit` and `apply` commands, on masks."""

import json

import numpy as np
import pytest
from audit_builders import AFFINE, CASE_IDS, save_nnunet_probabilities, write_audit_dataset
from builders import TINY_CONFIG, read_csv_rows, read_voxels, write_manifest_rows, write_nifti_file

import stocot_seg
from stocot_seg import InputError
from stocot_seg.segmentation import prediction


def save_channels_last_probabilities(stem, probabilities):
    np.save(f"{stem}.npy", np.moveaxis(probabilities, 0, -1))


def save_nifti_probabilities(stem, probabilities):
    write_nifti_file(stem.with_name(f"{stem.name}.nii"), np.moveaxis(probabilities, 0, -1), AFFINE)


def write_decisions(directory, audit_id):
    path = directory / "decisions.json"
    path.write_text(json.dumps({"format": 1, "audit": audit_id, "decisions": {"../x": "accept", "=1+1": "reject"}}))
    return path


@pytest.fixture
def completed_audit(tmp_path):
    """The result of an audit, and its output directory."""
    directory = tmp_path / "out" / "audit"
    return stocot_seg.audit(write_audit_dataset(tmp_path), directory, probabilities=tmp_path / "scores"), directory


@pytest.mark.parametrize(
    "save_probabilities", [save_nnunet_probabilities, save_channels_last_probabilities, save_nifti_probabilities]
)
def test_audit_reports_external_probabilities_on_original_grid(tmp_path, save_probabilities):
    manifest = write_audit_dataset(tmp_path, save_probabilities)
    audit = stocot_seg.audit(manifest, tmp_path / "audit", probabilities=tmp_path / "scores")
    assert {row["id"] for row in audit.cases[:3]} == set(CASE_IDS[:3])
    assert audit.summary["kinds"] == {"skipped slices": 1, "shifted": 1, "missed": 1}
    assert audit.summary["estimated_noise_rate"] == pytest.approx(0.25, abs=0.05)
    skipped = next(row for row in audit.findings if row["kind"] == "skipped slices")
    assert (skipped["slice_axis"], skipped["first_slice"], skipped["last_slice"]) == ("i", 24, 25)
    assert skipped["z_mm"] == pytest.approx(-42, abs=0.5)
    corrected, selection = (
        read_voxels(tmp_path / "audit" / name / "%3Cb%3Ex%3C%2Fb%3E.nii.gz") for name in ("corrected", "selection")
    )
    assert np.unique(corrected[24]).tolist() == [0, 10, 20]
    assert selection[24][corrected[24] > 0].mean() < 10
    rates = read_csv_rows(tmp_path / "audit" / "rates.csv")
    assert [(row["value"], row["flagged"]) for row in rates if row["column"] == "annotator"] == [("A", "3"), ("B", "0")]


def test_audit_rejects_logits(tmp_path):
    manifest = write_audit_dataset(tmp_path, lambda stem, probabilities: np.save(f"{stem}.npy", np.log(probabilities)))
    with pytest.raises(InputError, match="Apply softmax"):
        stocot_seg.audit(manifest, tmp_path / "audit", probabilities=tmp_path / "scores")


def test_audit_escapes_ids_and_writes_only_inside_output_directory(completed_audit):
    _, directory = completed_audit
    html = (directory / "report.html").read_text()
    assert "<b>x</b>" not in html
    assert "1950-01-01" not in html
    assert "'=1+1" in [row["id"] for row in read_csv_rows(directory / "cases.csv")]
    assert list(directory.parent.iterdir()) == [directory]
    assert len(list((directory / "corrected").glob("*.nii.gz"))) == len(CASE_IDS)


def test_audit_scores_each_case_with_fold_that_excludes_its_patient(phantoms, tmp_path, monkeypatch):
    rows = [
        row | {"patient": str(index // 2)} | {column: phantoms.parent / row[column] for column in ("image", "label")}
        for index, row in enumerate(read_csv_rows(phantoms)[:12])
    ]
    patients_by_fold, fold_by_predictor, scoring_folds = {}, {}, {}
    load_predictor, predict_cases = prediction.load_predictor, prediction.predict_cases

    def record_patients(step):
        patients_by_fold[step.training.seed[1]] = {example.case.patient for example in step.training.data.training}

    def record_predictor_fold(run, device, fold):
        predictor = load_predictor(run, device, fold)
        fold_by_predictor[predictor] = fold
        return predictor

    def record_scoring_folds(cases, get_predictor):
        for loaded, frames in predict_cases(cases, get_predictor):
            scoring_folds[loaded.case.id] = fold_by_predictor[get_predictor(loaded.case)]
            yield loaded, frames

    manifest = write_manifest_rows(tmp_path, rows)
    stocot_seg.train(manifest, tmp_path / "run", steps=1, folds=3, config=TINY_CONFIG, callbacks=[record_patients])
    monkeypatch.setattr(prediction, "load_predictor", record_predictor_fold)
    monkeypatch.setattr(prediction, "predict_cases", record_scoring_folds)
    stocot_seg.audit(tmp_path / "run", tmp_path / "audit")
    assert [len(patients) for patients in patients_by_fold.values()] == [4, 4, 4]
    assert not any(row["patient"] in patients_by_fold[scoring_folds[row["id"]]] for row in rows)


def test_apply_changes_accepted_masks_and_trusts_reviewed_cases(completed_audit, tmp_path):
    audit, directory = completed_audit
    output_directory = tmp_path / "new"
    decisions = write_decisions(tmp_path, audit.summary["audit"])
    rows = read_csv_rows(stocot_seg.apply(directory, decisions, output_directory))
    changed = [
        not np.array_equal(read_voxels(output_directory / row["label"]), read_voxels(tmp_path / f"label{index}.nii.gz"))
        for index, row in enumerate(rows)
    ]
    assert changed == [False, False, True] + [False] * 9
    assert [row["trusted"] for row in rows[:4]] == ["", "1", "1", ""]
    assert [row["decision"] for row in read_csv_rows(output_directory / "changes.csv")] == ["reject", "accept"]
    assert not stocot_seg.check(output_directory).problems


def test_apply_rejects_decisions_of_another_audit_and_changed_masks(completed_audit, tmp_path):
    audit, directory = completed_audit
    with pytest.raises(InputError, match="not saved from this audit"):
        stocot_seg.apply(directory, write_decisions(tmp_path, "another"), tmp_path / "new")
    (tmp_path / "label2.nii.gz").write_bytes((tmp_path / "label5.nii.gz").read_bytes())
    with pytest.raises(InputError, match=r"Case \.\./x: its mask has changed"):
        stocot_seg.apply(directory, write_decisions(tmp_path, audit.summary["audit"]), tmp_path / "new")
    assert not (tmp_path / "new").exists()
