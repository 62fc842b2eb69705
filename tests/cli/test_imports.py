"""Commands import only what they use: importing torch takes longer than most of them run."""

import subprocess
import sys

import numpy as np
from builders import read_csv_rows, write_bar_dataset, write_manifest_rows
from cli_builders import run_cli, write_decisions
from PIL import Image

RUN_WITHOUT_TORCH = """
import sys
from stocot_seg.cli.commands import app

for command_line in sys.argv[1:]:
    assert not app(command_line.split(), standalone_mode=False), f"'{command_line}' failed"
    assert "torch" not in sys.modules, f"'{command_line}' imported torch"
"""


def write_mask_probabilities(manifest, output_directory):
    output_directory.mkdir()
    for row in read_csv_rows(manifest):
        mask = np.asarray(Image.open(manifest.parent / row["label"]))
        np.save(output_directory / f"{row['id']}.npy", np.stack([mask == label for label in range(3)]).astype("f4"))


def write_class_probabilities(manifest, output_directory):
    output_directory.mkdir()
    rows = [
        {"id": row["id"], "label": row["label"]} | {f"p_{name}": 0.8 if name == row["label"] else 0.1 for name in "abc"}
        for row in read_csv_rows(manifest)
    ]
    write_manifest_rows(output_directory, rows, "predictions.csv")


def test_help_imports_no_numerical_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "stocot_seg", "--help"], capture_output=True, text=True
    )
    assert "evaluate" in result.stdout
    assert "numpy" not in result.stderr


def test_commands_without_networks_do_not_import_torch(phantoms, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "masks").symlink_to(phantoms.parent)
    write_mask_probabilities(phantoms, tmp_path / "mask-probabilities")
    write_class_probabilities(write_bar_dataset(tmp_path, 30, test=0), tmp_path / "class-probabilities")
    for task, data, case_id in (("mask", "masks", "phantom-000"), ("class", "cases.csv", "n0")):
        run_cli("audit", data, "--probabilities", f"{task}-probabilities", "--out", f"{task}-audit")
        write_decisions(tmp_path / f"{task}-decisions.json", tmp_path / f"{task}-audit", {case_id: "accept"})
    command_lines = [
        "convert masks --out converted-masks",
        "noise masks --kind mix --rate 0.5 --out noisy-masks",
        "evaluate masks/labels masks --out mask-scores",
        "audit noisy-masks --probabilities mask-probabilities --out noisy-mask-audit",
        "apply mask-audit mask-decisions.json --out reviewed-masks",
        "noise cases.csv --kind uniform --rate 0.3 --out noisy-classes",
        "evaluate class-probabilities cases.csv --out class-scores",
        "audit noisy-classes --probabilities class-probabilities --out noisy-class-audit",
        "apply class-audit class-decisions.json --out reviewed-classes",
    ]
    result = subprocess.run([sys.executable, "-c", RUN_WITHOUT_TORCH, *command_lines], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert all(any((tmp_path / command_line.split()[-1]).iterdir()) for command_line in command_lines)
