"""Files that earlier releases wrote remain usable."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from builders import read_csv_rows
from PIL import Image

import stocot_seg


@pytest.fixture
def stored(tmp_path):
    """A copy of the outputs of release 0.1.0. They are never regenerated: later releases must open them."""
    return shutil.copytree(Path(__file__).parent / "stored" / "format-1", tmp_path / "stored")


def read_column(path, name):
    return [row[name] for row in read_csv_rows(path)]


def test_stored_run_reproduces_its_predictions(stored, tmp_path):
    for case_id, path in stocot_seg.predict(stored / "run", stored / "data", tmp_path / "pred").items():
        with Image.open(path) as actual, Image.open(stored / "pred" / f"{case_id}.png") as expected:
            assert np.any(expected)
            assert np.mean(np.equal(actual, expected)) > 0.99  # precision differs between processors


def test_stored_settings_configure_new_run(stored, tmp_path):
    run = stocot_seg.train(stored / "data", tmp_path / "run", steps=1, config=stored / "run" / "settings.yaml")
    assert run.settings.plan.widths == (4, 4, 4)


def test_stored_checkpoint_resumes(stored):
    stocot_seg.train(stored / "data", stored / "stopped", resume=True)
    assert read_column(stored / "stopped" / "log.csv", "step") == ["1", "2", "3"]


def test_stored_decisions_apply(stored, tmp_path):
    stocot_seg.apply(stored / "audit", stored / "decisions.json", tmp_path / "new")
    assert read_column(tmp_path / "new" / "changes.csv", "decision") == ["accept", "reject"]


def test_stored_classifier_reproduces_its_predictions_and_audits(stored, tmp_path):
    directory = stored / "classes"
    predictions = stocot_seg.predict(directory / "run", directory / "cases.csv", tmp_path / "pred")["n0"]
    expected = read_column(directory / "pred" / "predictions.csv", "label")
    assert read_column(predictions, "label") == expected
    assert len(stocot_seg.audit(directory / "run", tmp_path / "audit").cases) == len(expected)


def test_stored_classifier_checkpoint_resumes(stored):
    stocot_seg.train(stored / "classes" / "cases.csv", stored / "classes" / "stopped", resume=True)
    assert read_column(stored / "classes" / "stopped" / "log.csv", "step")[-1] == "10"


def test_stored_class_decisions_apply(stored, tmp_path):
    stocot_seg.apply(stored / "classes" / "audit", stored / "classes" / "decisions.json", tmp_path / "new")
    assert read_column(tmp_path / "new" / "changes.csv", "decision") == ["accept", "reject"]
