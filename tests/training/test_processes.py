"""Training in several processes under torchrun."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from builders import read_csv_rows, read_weights, write_bar_dataset
from safetensors.torch import load_file

import stocot_seg

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]


@pytest.mark.slow
def test_two_processes_stay_synchronised(phantoms, tmp_path):
    masks = stocot_seg.noise(phantoms, tmp_path / "masks", kind="missing", rate=0.25)
    classes = stocot_seg.noise(write_bar_dataset(tmp_path / "bars"), tmp_path / "classes", kind="uniform", rate=0.3)
    script = Path(__file__).with_name("train_replicas.py")
    command = [*TORCHRUN, "--nproc-per-node", "2", script, masks, classes, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=280)
    assert result.returncode == 0, result.stderr
    states = {}
    for name in ("stocot", "stocot-paper", "co-correcting", "resumed"):
        main_state, peer_state = (load_file(tmp_path / f"{name}-{rank}.safetensors") for rank in (0, 1))
        assert main_state.keys() == peer_state.keys()
        assert all(torch.equal(main_state[key], peer_state[key]) for key in main_state)
        states[name] = main_state
    assert any(key.startswith("task.") for key in states["stocot"])  # the corrections of masks
    assert states["co-correcting"]["method.table"].std(dim=1).unique().numel() > 100
    assert 0 < sum(int(row["skipped_batches"]) for row in read_csv_rows(tmp_path / "stocot-paper" / "log.csv")) < 30
    assert torch.equal(read_weights(tmp_path / "co-correcting"), read_weights(tmp_path / "resumed"))
    assert all("no such file" in (tmp_path / f"error-{rank}.txt").read_text() for rank in (0, 1))
