"""Time of every command and of its function on generated data, against a baseline where there is one.

    python scripts/benchmark_commands.py [DATASET ...]

The baseline for training is in benchmark_step.py.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import baselines
import numpy as np
import wfdb
from harness import describe_machine, measure_command, measure_seconds, print_table, write_ct

import stocot_seg
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.datasets.manifest import write_manifest

TRAINING_STEPS = 60


def write_volumes(directory: Path, case_count: int, shape: tuple[int, int, int]) -> Path:
    for index in range(case_count):
        write_ct(directory, str(index), shape, label_count=2, seed=index)
    return directory


def write_records(directory: Path, case_count: int) -> Path:
    directory.mkdir()
    rng, leads, cases = np.random.default_rng(0), [f"V{index}" for index in range(12)], []
    header = {"fs": 100, "kind": "physical", "formats": ["16"] * 12, "channel_names": leads, "units": ["mV"] * 12}
    for index in range(case_count):
        case_id, label = f"r{index}", index % 2
        wfdb.write_signals(directory / case_id, rng.normal(0, 0.1 + 0.01 * label, (1000, 12)), **header)
        cases.append(Case(case_id, {"": directory / f"{case_id}.hea"}, classes={"": str(label)}))
    write_manifest(directory / "manifest.csv", cases)
    return directory / "manifest.csv"


DATASET_WRITERS: dict[str, Callable[[Path], Path]] = {
    "2D-small": partial(stocot_seg.write_phantoms, training=40, test=0),
    "2D-large": partial(stocot_seg.write_phantoms, training=1000, test=0),
    "3D-small": partial(write_volumes, case_count=10, shape=(64, 64, 48)),
    "3D-large": partial(write_volumes, case_count=2, shape=(256, 256, 128)),
    "signals-small": partial(write_records, case_count=100),
    "signals-large": partial(write_records, case_count=5000),
}


def create_baselines(data: Path, dataset: Dataset, directory: Path) -> dict[str, Callable[[], object]]:
    """Return the baselines by command. They read the outputs of `train` and `predict` in `directory`."""
    cases, run, predictions = dataset.cases, directory / "train", directory / "predict"
    if dataset.has_classes:
        return {
            "check": lambda: list(baselines.read_with_wfdb(cases)),
            "predict": lambda: baselines.predict_with_torch(run, cases, directory / "torch.csv"),
            "evaluate": lambda: baselines.evaluate_with_sklearn(predictions / "predictions.csv", data),
            "audit": lambda: baselines.audit_classes_with_cleanlab(run, cases),
        }
    masks = [case.labels[""] for case in cases]
    return {
        "check": lambda: baselines.read_with_itk(cases),
        "convert": lambda: baselines.read_with_itk(cases, directory / "itk"),
        "predict": lambda: baselines.predict_with_monai(run, cases, directory / "monai"),
        "evaluate": lambda: [baselines.evaluate_with_monai(predictions / mask.name, mask, 3) for mask in masks],
        "audit": lambda: baselines.audit_masks_with_cleanlab(run, cases),
    }


def benchmark_dataset(name: str, directory: Path) -> list[list[object]]:
    """Return one row of timings per command."""
    data, is_small = DATASET_WRITERS[name](directory / "data"), name.endswith("small")
    dataset, run, decisions_path = open_dataset(data), directory / "train", directory / "decisions.json"
    calls: dict[str, tuple[list[Path], dict[str, object]]] = {
        "check": ([data], {}),
        **({} if dataset.has_classes else {"convert": ([data], {})}),
        "noise": ([data], {"kind": "uniform" if dataset.has_classes else "mix", "rate": 0.3}),
        "train": ([data], {"steps": TRAINING_STEPS}),
        "predict": ([run, data], {}),
        "evaluate": ([directory / "predict", data], {}),
        "audit": ([run], {}),
        "apply": ([directory / "audit", decisions_path], {}),
    }
    if is_small:  # `export` does not depend on the data's size, and `compare` consists of the other commands
        calls |= {"export": ([run], {}), "compare": ([data], {"test": data, "seeds": [0], "steps": TRAINING_STEPS})}
    baseline_by_command = create_baselines(data, dataset, directory)
    rows: list[list[object]] = []
    for command, (inputs, options) in calls.items():
        if command == "apply":
            audit_id = json.loads((directory / "audit" / "audit.json").read_text())["audit"]
            decisions = {"format": 1, "audit": audit_id, "decisions": {dataset.cases[0].id: "accept"}}
            decisions_path.write_text(json.dumps(decisions))
        cli_options = options | ({} if command == "check" else {"out": directory / command})
        api_options = options | ({} if command == "check" else {"out": directory / f"{command}-api"})
        flags = (f"--{key}={value[0] if isinstance(value, list) else value}" for key, value in cli_options.items())
        cost = measure_command(command, *inputs, *flags)
        function_seconds = measure_seconds(partial(getattr(stocot_seg, command), *inputs, **api_options), 1)
        baseline = baseline_by_command.get(command)
        baseline_seconds = baseline and measure_seconds(baseline, 2 if is_small else 1)  # the first call imports
        speedup = baseline_seconds and baseline_seconds / function_seconds
        rows.append([name, command, *cost, function_seconds, baseline_seconds, speedup])
    return rows


def main() -> None:
    help_seconds = min(measure_command("--help").seconds for _ in range(3))
    print(describe_machine(), f"\n`stocot --help`: {help_seconds:.2f} s")
    header = ["set", "command", "s", "MB", "function, s", "baseline, s", "baseline / function"]
    for name in sys.argv[1:] or DATASET_WRITERS:
        with TemporaryDirectory() as directory:
            print_table(header, benchmark_dataset(name, Path(directory)))


if __name__ == "__main__":
    main()
