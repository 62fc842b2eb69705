"""The methods on noisy masks: test scores, and how well the audit finds and corrects the faults.

    python scripts/benchmark_noise.py DIRECTORY [GROUP ...] [--steps N]

Each group is several calls of `compare`, so it resumes after an interruption. Groups can run in parallel, except for
'equal-time', which needs an idle machine. Answer keys and clean masks are read for scoring only.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from baselines import compute_cleanlab_quality
from harness import describe_machine, get_data_directory
from sklearn.metrics import roc_auc_score

import stocot_seg
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.datasets.manifest import write_manifest
from stocot_seg.experiments.trials import Trial
from stocot_seg.io.formats import read_volume
from stocot_seg.io.tables import format_markdown_table, read_table

STEPS = {"cardiac": 3100, "papillary": 3100, "chase": 3100, "hippocampus": 4400}
"""The steps that `plain` completes in about 90 seconds on two fast cores."""
NOISE_KINDS = {"cardiac": ["mixed", "thick", "thin", "missing"], "hippocampus": ["mixed"]}
VARIANTS: dict[str, dict[str, Any]] = {
    "plain": {"method": "plain"},
    "stocot": {},
    "stocot-paper": {"method": "stocot-paper"},
    "cross-entropy": {"method": "plain", "optimiser.dice_weight": 0},
    "equal-time": {"budget": {"minutes": 1.5}},
    "no-selection": {"review.select": False},
    "pair-only": {"review.at": []},
}
MAIN_VARIANTS, ONE_SEED, THREE_SEEDS = ["plain", "stocot"], [0], [0, 1, 2]
PAPILLARY_VARIANTS = ["cross-entropy", *MAIN_VARIANTS, "stocot-paper", "no-selection", "pair-only"]
GROUPS: dict[str, list[tuple[str, list[str], list[str], list[int]]]] = {
    "main": [(name, kinds, MAIN_VARIANTS, THREE_SEEDS) for name, kinds in NOISE_KINDS.items()]
    + [(name, ["none"], ["plain"], THREE_SEEDS) for name in NOISE_KINDS],
    "clean": [(name, ["none"], MAIN_VARIANTS, ONE_SEED) for name in ("cardiac", "hippocampus", "chase")],
    "unseen": [
        ("cardiac", ["mix:0.4"], MAIN_VARIANTS, ONE_SEED),
        ("hippocampus", ["warp:0.3"], MAIN_VARIANTS, ONE_SEED),
        ("chase", ["observers"], MAIN_VARIANTS, ONE_SEED),
    ],
    "papillary": [
        ("papillary", ["none"], ["plain"], ONE_SEED),
        ("papillary", ["noisy"], PAPILLARY_VARIANTS, ONE_SEED),
    ],
    "ablation": [("cardiac", ["mixed"], ["pair-only", "no-selection"], ONE_SEED)],
    "paper": [(name, kinds, ["stocot-paper"], ONE_SEED) for name, kinds in NOISE_KINDS.items()],
    "equal-time": [(name, kinds, ["equal-time"], ONE_SEED) for name, kinds in NOISE_KINDS.items()],
}
"""For each call of `compare`: the data set, the kinds of noise, the variants and the seeds."""


def resolve_noise(dataset_directory: Path, kind: str, output_directory: Path) -> Path | str:
    """Return the manifest of noisy masks that `kind` names, or else `kind` itself, for `compare` to plant."""
    if kind == "observers":
        observers = [open_dataset(dataset_directory / f"train-observer{number}.csv").cases for number in (1, 2)]
        alternating_cases = [pair[index % 2] for index, pair in enumerate(zip(*observers, strict=True))]
        write_manifest(output_directory / "observers.csv", alternating_cases)
        return output_directory / "observers.csv"
    return manifest if (manifest := dataset_directory / f"train-{kind}.csv").exists() else kind


def compute_papillary_recall(trial: Trial) -> float:
    """Return the fraction of papillary muscle pixels that are predicted as myocardium."""
    is_recalled = []
    for path in (trial.directory / "predictions").glob("*.png"):
        is_papillary = read_volume(get_data_directory() / "papillary" / "labels-4class" / path.name).array == 3
        is_recalled.append(read_volume(path).array[is_papillary] == 2)
    return float(np.concatenate(is_recalled).mean())


def compute_cleanlab_auroc(trial: Trial) -> float:
    """Return the AUROC with which cleanlab finds the faulty masks from the probabilities of the trial's run."""
    manifest, scores = Path(trial.noise), []
    answers = read_table(manifest.with_name("answers-mixed.csv"), lambda columns: "fault" in columns, "'fault'")
    faulty_ids, cases = {row["id"] for _, row in answers if row["fault"] != "none"}, open_dataset(manifest).cases
    with TemporaryDirectory() as directory:
        stocot_seg.predict(trial.directory / "run", manifest, directory, probabilities=True)
        for case in cases:
            labels = read_volume(case.labels[""]).array[0].T.round().astype(int)
            probabilities = np.load(f"{directory}/{case.id}.npz")["probabilities"].astype(np.float32)
            scores.append(-compute_cleanlab_quality(labels, probabilities))
    return float(roc_auc_score([case.id in faulty_ids for case in cases], scores))


def compute_extra_metrics(dataset_name: str, trial: Trial) -> dict[str, float]:
    """Return the metrics that `compare` does not compute."""
    if dataset_name == "papillary":
        scores = stocot_seg.evaluate(trial.directory / "predictions", get_data_directory() / dataset_name / "test.csv")
        wall_metrics = {f"wall {key}": scores.summary["labels"]["2"][key]["mean"] for key in ("dice", "hd95", "assd")}
        return {"recall": compute_papillary_recall(trial), **wall_metrics}
    if (trial.variant, trial.noise_name) == ("plain", "train-mixed"):
        return {"cleanlab": compute_cleanlab_auroc(trial)}
    return {}


def benchmark_group(group: str, output_directory: Path, steps: int | None) -> None:
    for number, (name, kinds, variants, seeds) in enumerate(GROUPS[group], 1):
        dataset_directory = get_data_directory() / name
        comparison = stocot_seg.compare(
            dataset_directory / ("train-observer1.csv" if name == "chase" else "train-clean.csv"),
            output_directory / f"{group}-{number}",
            test=dataset_directory / "test.csv",
            methods={variant: VARIANTS[variant] for variant in variants},
            noise=[resolve_noise(dataset_directory, kind, output_directory) for kind in kinds],
            seeds=seeds,
            steps=steps or STEPS[name],
        )
        rows = [
            {"noise": trial.noise_name, "method": trial.name, "seed": trial.settings.seed, **metrics}
            for trial in comparison.trials
            if (metrics := compute_extra_metrics(name, trial))
        ]
        print(f"\n{group}: {name}\n\n{comparison.markdown}\n{format_markdown_table(rows) if rows else ''}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help=", ".join(GROUPS))
    parser.add_argument("--steps", type=int, help="override the number of training steps, for a smoke test")
    arguments = parser.parse_args()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    print(describe_machine())
    for group in arguments.groups:
        benchmark_group(group, arguments.output_directory, arguments.steps)


if __name__ == "__main__":
    main()
