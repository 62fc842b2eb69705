import signal

import pytest
import torch
from builders import read_csv_rows, read_weights

import stocot_seg
from stocot_seg import InputError
from stocot_seg.classification.methods import METHODS


@pytest.fixture(scope="module")
def noisy_manifest(bar_manifest, tmp_path_factory):
    return stocot_seg.noise(bar_manifest, tmp_path_factory.mktemp("noisy") / "bars", kind="uniform", rate=0.3)


@pytest.mark.parametrize("method", METHODS)
def test_method_learns_and_resumes_to_identical_weights(noisy_manifest, small_config, tmp_path, method):
    config = small_config | {"selection": {"delay": 0.3, "ramp": 0.5, "alpha": 8}}
    options = {"method": method, "steps": 90, "config": config}

    def interrupt_training(step):
        if step.training.step == 48:
            signal.raise_signal(signal.SIGTERM)

    stocot_seg.train(noisy_manifest, tmp_path / "uninterrupted", **options)
    stocot_seg.predict(tmp_path / "uninterrupted", noisy_manifest, tmp_path / "predictions", split="test")
    assert stocot_seg.evaluate(tmp_path / "predictions", noisy_manifest, split="test").means["accuracy"] > 0.8
    with pytest.raises(KeyboardInterrupt):
        stocot_seg.train(noisy_manifest, tmp_path / "resumed", **options, callbacks=[interrupt_training])
    stocot_seg.train(noisy_manifest, tmp_path / "resumed", **options, resume=True)
    assert torch.equal(read_weights(tmp_path / "uninterrupted"), read_weights(tmp_path / "resumed"))


@pytest.mark.parametrize("method", METHODS)
def test_method_learns_multi_label_signals(ecg_manifest, small_config, tmp_path, method):
    config = small_config | {"selection": {"delay": 0.4}}
    stocot_seg.train(ecg_manifest, tmp_path / "run", method=method, steps=60, config=config)
    stocot_seg.predict(tmp_path / "run", ecg_manifest, tmp_path / "predictions")
    rows = read_csv_rows(tmp_path / "predictions" / "predictions.csv")
    assert list(rows[0]) == ["id", "label_AF", "label_MI", "p_AF", "p_MI"]
    assert stocot_seg.evaluate(tmp_path / "predictions", ecg_manifest).means["macro_auc"] > 0.7


def test_train_rejects_classification_method_for_masks(phantoms, tmp_path):
    with pytest.raises(InputError, match=r"no segmentation method 'co-correcting'\. Choose from: stocot, stocot-paper"):
        stocot_seg.train(phantoms, tmp_path / "run", method="co-correcting")
