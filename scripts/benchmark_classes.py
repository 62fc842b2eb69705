"""The methods on noisy class labels, with default settings and no noise rate.

    python scripts/benchmark_classes.py DIRECTORY [GROUP ...]

Each group is one or more calls of `compare`, so it resumes after an interruption, and groups can run in parallel.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness import describe_machine, get_data_directory

import stocot_seg
from stocot_seg.classification.methods import METHODS
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.datasets.manifest import write_manifest

GROUPS = ("mnist", "mnist-paper", "pcam", "ptbxl", "retina", "breast", "methods")
MAIN_METHODS = ["stocot", "co-correcting"]
PAPER_NOISE = ["bias:0.45", "uniform:0.5", "uniform:0.2"]
SUBSET_STEPS, SUBSET_CASE_COUNT, SUBSET_TRUSTED_COUNT = 800, 5000, 100


def write_mnist_subset(directory: Path) -> Path:
    """Write a manifest of the first training digits and the test set. Reweighting needs a few trusted cases."""
    cases = open_dataset(get_data_directory() / "mnist").cases
    subset = cases[:SUBSET_CASE_COUNT]
    training = [replace(case, trusted=index < SUBSET_TRUSTED_COUNT) for index, case in enumerate(subset)]
    directory.mkdir(parents=True, exist_ok=True)
    write_manifest(directory / "small-mnist.csv", training + [case for case in cases if case.split == "test"])
    return directory / "small-mnist.csv"


def create_comparison_options(group: str, output_directory: Path) -> list[dict[str, Any]]:
    """Return the keyword arguments of each call of `compare` in `group`."""
    if group == "methods":
        manifest = write_mnist_subset(output_directory)
        methods = ["plain", *(name for name in METHODS if name != "plain")]
        return [{"data": manifest, "methods": methods, "noise": ["uniform:0.4"], "steps": SUBSET_STEPS}]
    root = get_data_directory()
    pcam = {"data": root / "pcam" / "train-clean.csv", "test": root / "pcam" / "test.csv"}
    medmnist_options = [
        {"methods": ["plain", "stocot"], "seeds": [0, 1, 2]},
        {"methods": MAIN_METHODS, "noise": ["uniform:0.05"]},
    ]
    return {
        "mnist": [{"data": root / "mnist", "methods": MAIN_METHODS, "noise": ["bias:0.45", "uniform:0.4"]}],
        "mnist-paper": [{"data": root / "mnist", "methods": ["stocot-paper"], "noise": PAPER_NOISE, "steps": 2500}],
        "pcam": [pcam | {"methods": ["plain", *MAIN_METHODS], "noise": [root / "pcam" / "train-flip40.csv"]}, pcam],
        "ptbxl": [
            {"data": root / "ptbxl", "methods": ["plain", *MAIN_METHODS], "noise": ["cell:0.2"]},
            {"data": root / "ptbxl"},
        ],
        "retina": [{"data": root / "medmnist" / "retinamnist.npz"} | options for options in medmnist_options],
        "breast": [{"data": root / "medmnist" / "breastmnist.npz"} | options for options in medmnist_options],
    }[group]


def main() -> None:
    output_directory = Path(sys.argv[1])
    print(describe_machine())
    for group in sys.argv[2:] or GROUPS:
        for number, options in enumerate(create_comparison_options(group, output_directory), 1):
            comparison = stocot_seg.compare(out=output_directory / f"{group}-{number}", **{"seeds": [0]} | options)
            print(f"\n{group}\n\n{comparison.markdown}", flush=True)


if __name__ == "__main__":
    main()
