"""Test Dice of `plain` on clean masks within a time budget, through the command line. Takes 17 minutes.

python scripts/benchmark_clean.py [DATASET ...]
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import describe_machine, get_data_directory, measure_command, print_table

from stocot_seg.io.tables import read_table

DATASETS = {
    "cardiac": ("train-clean.csv", 3),
    "hippocampus": ("train-clean.csv", 3),
    "chase": ("train-observer1.csv", 10),
}
"""The training manifest, and the budget in minutes."""


def benchmark_dataset(name: str) -> list[object]:
    manifest_name, minutes = DATASETS[name]
    train_manifest, test_manifest = (get_data_directory() / name / file for file in (manifest_name, "test.csv"))
    with TemporaryDirectory() as directory:
        run, masks, scores = (Path(directory, subdirectory) for subdirectory in ("run", "masks", "scores"))
        costs = [
            measure_command("train", train_manifest, "--method", "plain", "--minutes", minutes, "--out", run),
            measure_command("predict", run, test_manifest, "--out", masks),
            measure_command("evaluate", masks, test_manifest, "--out", scores),
        ]
        means = json.loads((scores / "summary.json").read_text())["mean"]
        _, last_log_row = read_table(run / "log.csv", lambda columns: "step" in columns, "'step'").rows[-1]
    dice, hd95 = f"{means['dice']['mean']:.4f}", f"{means['hd95']['mean']:.2f}"
    return [name, minutes, last_log_row["step"], dice, hd95, *(f"{cost.seconds:.1f}" for cost in costs)]


def main() -> None:
    rows = [benchmark_dataset(name) for name in sys.argv[1:] or DATASETS]
    print(describe_machine())
    print_table(["set", "minutes", "steps", "Dice", "HD95", "train s", "predict s", "evaluate s"], rows)


if __name__ == "__main__":
    main()
