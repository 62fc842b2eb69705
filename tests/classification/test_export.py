import numpy as np
import pytest
from builders import read_csv_rows, write_bar_dataset
from onnx_builders import read_model_description, run_onnx_model

import stocot_seg


@pytest.mark.slow
def test_exported_classifier_matches_predicted_probabilities(tmp_path):
    manifest = write_bar_dataset(tmp_path, 30, test=0)
    config = {"plan": {"widths": [8, 16]}, "optimiser": {"learning_rate": 0.02}, "precision": "float32"}
    stocot_seg.train(manifest, tmp_path / "run", steps=10, config=config)
    model_path = stocot_seg.export(tmp_path / "run", tmp_path / "onnx")
    row = read_csv_rows(stocot_seg.predict(tmp_path / "run", manifest, tmp_path / "pred")["n4"])[4]
    expected = [float(row[f"p_{name}"]) for name in read_model_description(model_path)["classes"]]
    probabilities, _ = run_onnx_model(model_path, np.load(tmp_path / "bars.npy")[4])
    assert probabilities == pytest.approx(expected, abs=1e-4)
