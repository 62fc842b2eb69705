"""Stopping a run with a signal, and resuming it."""

import signal

import pytest
import torch
from builders import TINY_CONFIG, read_weights

import stocot_seg
from stocot_seg import Evidence, InputError


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted_run_resumes_to_same_weights(phantoms, tmp_path, signal_number):
    manifest = stocot_seg.noise(phantoms, tmp_path / "noisy", kind="missing", rate=0.25)
    options = {
        "steps": 150,
        "config": {
            "plan": {"widths": [8, 8, 8], "batch": 4},
            "review": {"at": [0.75, 0.9]},
            "optimiser": {"learning_rate": 0.02},
        },
    }

    def send_signal(step):
        if step.training.step == 125:
            assert step.training.data.get_state()  # the checkpoint must also restore corrections
            signal.raise_signal(signal_number)

    stocot_seg.train(manifest, tmp_path / "uninterrupted", **options)
    with pytest.raises(KeyboardInterrupt, match="--resume"):
        stocot_seg.train(manifest, tmp_path / "interrupted", **options, callbacks=[send_signal])
    with pytest.raises(InputError, match="has not finished"):
        stocot_seg.predict(tmp_path / "interrupted", manifest, tmp_path / "pred")
    with pytest.raises(InputError, match="other images or labels"):
        stocot_seg.train(phantoms, tmp_path / "interrupted", **options, resume=True)
    with pytest.raises(InputError, match="was started with seed 0, not 5"):
        stocot_seg.train(manifest, tmp_path / "interrupted", **options, seed=5, resume=True)
    stocot_seg.train(manifest, tmp_path / "interrupted", **options, resume=True)
    assert torch.equal(read_weights(tmp_path / "uninterrupted"), read_weights(tmp_path / "interrupted"))


def test_signal_aborts_scoring_pass_after_timeout(phantoms, tmp_path, monkeypatch):
    options, from_blocks = {"steps": 150, "config": TINY_CONFIG | {"review": {"at": [0.9]}}}, Evidence.from_blocks

    def send_signal_while_scoring(*args, **kwargs):
        signal.raise_signal(signal.SIGINT)
        return from_blocks(*args, **kwargs)

    stocot_seg.train(phantoms, tmp_path / "uninterrupted", **options)
    with monkeypatch.context() as patch:
        patch.setattr("stocot_seg.training.interruptions.SCORING_PASS_TIMEOUT_SECONDS", 0)
        patch.setattr(Evidence, "from_blocks", send_signal_while_scoring)
        with pytest.raises(KeyboardInterrupt, match="during a scoring pass"):
            stocot_seg.train(phantoms, tmp_path / "interrupted", **options)
    stocot_seg.train(phantoms, tmp_path / "interrupted", **options, resume=True)
    assert torch.equal(read_weights(tmp_path / "uninterrupted"), read_weights(tmp_path / "interrupted"))
