"""Resuming after a failed write or SIGKILL."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from builders import TINY_CONFIG, read_csv_rows, read_weights

import stocot_seg


def read_logged_steps(run):
    return [row["step"] for row in read_csv_rows(run / "log.csv")]


def test_train_resumes_from_previous_checkpoint_after_disk_full_error(phantoms, tmp_path, monkeypatch):
    options, write_bytes, written_paths = {"steps": 8, "config": TINY_CONFIG}, Path.write_bytes, []
    stocot_seg.train(phantoms, tmp_path / "uninterrupted", **options)

    def fail_fourth_write(path, content):
        written_paths.append(path)
        write_bytes(path, content if len(written_paths) < 4 else content[:100])
        if len(written_paths) == 4:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("stocot_seg.training.interruptions.CHECKPOINT_INTERVAL_SECONDS", -1)
        patch.setattr(Path, "write_bytes", fail_fourth_write)
        stocot_seg.train(phantoms, tmp_path / "run", **options)
    step_numbers = []
    callbacks = [lambda step: step_numbers.append(step.training.step)]
    stocot_seg.train(phantoms, tmp_path / "run", **options, resume=True, callbacks=callbacks)
    assert step_numbers == [4, 5, 6, 7, 8]
    assert torch.equal(read_weights(tmp_path / "uninterrupted"), read_weights(tmp_path / "run"))


@pytest.mark.slow
def test_train_resumes_to_same_weights_after_sigkill_at_random_times(phantoms, tmp_path):
    command = [sys.executable, Path(__file__).with_name("kill_runs.py"), phantoms, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=280)
    assert result.returncode == 0, result.stderr
    runs = sorted(tmp_path.glob("killed-*"))
    assert len(runs) == 20
    for run in runs:
        assert torch.equal(read_weights(run), read_weights(tmp_path / "uninterrupted"))
        assert read_logged_steps(run) == read_logged_steps(tmp_path / "uninterrupted")
        assert not list(run.rglob(".*"))
