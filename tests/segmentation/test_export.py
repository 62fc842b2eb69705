import sys

import numpy as np
import pytest
from onnx_builders import read_model_description, run_onnx_model
from PIL import Image

import stocot_seg
from stocot_seg import InputError


@pytest.mark.slow
def test_exported_model_matches_predict_at_any_image_size(phantoms, phantom_run, tmp_path):
    model_path = stocot_seg.export(phantom_run, tmp_path / "onnx")
    image = np.pad(Image.open(phantoms.parent / "images" / "phantom-013.png"), ((9, 20), (0, 13)), "edge")
    Image.fromarray(image).save(tmp_path / "in.png")
    expected = np.asarray(Image.open(stocot_seg.predict(phantom_run, tmp_path / "in.png", tmp_path / "pred")["in"]))
    probabilities, (top, left) = run_onnx_model(model_path, image)
    label_values = np.array([label["value"] for label in read_model_description(model_path)["labels"]])
    actual = label_values[probabilities.argmax(axis=0)][top : top + image.shape[0], left : left + image.shape[1]]
    assert np.count_nonzero(actual != expected) < 0.02 * np.count_nonzero(expected)  # `predict` may use bfloat16
    assert sys.prefix.encode() not in (tmp_path / "onnx" / "model.onnx").read_bytes()


def test_export_names_install_command_of_missing_extra(phantom_run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(InputError, match=r"pip install '\.\[onnx\]'"):
        stocot_seg.export(phantom_run, tmp_path / "out")
