"""Running one trial: train, predict, score and audit. The correct labels are read for scoring only."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from stocot_seg.api import audit, evaluate, predict, train
from stocot_seg.core.errors import InputError
from stocot_seg.datasets.case import Dataset
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.datasets.layouts import open_split
from stocot_seg.datasets.manifest import write_manifest
from stocot_seg.experiments.trials import Trial, TrialResult
from stocot_seg.io.output import read_versioned_json, write_json
from stocot_seg.io.tables import read_table
from stocot_seg.tasks.protocol import Task
from stocot_seg.training.loop import Callback, Step

_CURVE_FILE = "label-accuracy.json"
_LATE_ROW_COUNT = 5


def run_trial(task: Task, trial: Trial, callbacks: Sequence[Callback]) -> None:
    """Continue `trial` from wherever it stopped, and write its `result.json`.

    Raises:
        InputError: If it has a result with other settings, or its data have problems.
    """
    directory, settings = trial.directory, trial.settings
    run, predictions = directory / "run", directory / "predictions"
    requested = settings.model_dump(mode="json", exclude_unset=True, exclude={"device"})
    if (directory / "result.json").exists():
        if trial.result.settings != requested:
            raise InputError(f"{directory}: was run with {trial.result.settings}, not {requested}. Use another --out.")
        return
    noisy, (test, split) = trial.prepare_training_set(), trial.open_test_set()
    # Papillary noise also merges two labels, so the correct masks are those of a copy without faults.
    is_merged = trial.noise.startswith("papillary:")
    truth = open_split(trial.prepare_training_set(clean=True) if is_merged else trial.data, settings.data, None)
    trackers = [_track_label_accuracy(truth, directory)] if settings.folds == 1 else []
    train.train(noisy, run, config=settings, resume=True, callbacks=[*callbacks, *trackers])
    for leftover in filter(Path.exists, (directory / name for name in ("predictions", "scores", "audit"))):
        shutil.rmtree(leftover)
    predict.predict(run, test.source, predictions, split=split, device=settings.device)
    scores = evaluate.evaluate(predictions, test.source, directory / "scores", split=split, config=settings)
    patients = {case.id: case.group for case in test.cases}
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in scores.cases:
        for key, value in task.get_paired_scores(row).items():
            values[key][patients[row["id"]]].append(value)
    result = TrialResult(
        settings=requested,
        scores=scores.estimates,
        figures=_summarise_log(run) | _score_audit(task, trial, open_split(noisy, settings.data, None), truth),
        by_patient={
            key: {name: float(np.mean(items)) for name, items in group.items()} for key, group in values.items()
        },
        label_accuracy=_read_curve(directory),
    )
    write_json(directory / "result.json", result.model_dump())


def _summarise_log(run: Path) -> dict[str, float | None]:
    log = [row for path in run.rglob("log.csv") for _, row in read_table(path, lambda keys: "step" in keys, "'step'")]
    rates = [float(row["rejected"]) for row in log[-_LATE_ROW_COUNT:] if row.get("rejected")]
    return {"seconds": float(log[-1]["seconds"]), "rejected": float(np.mean(rates)) if rates else None}


def _track_label_accuracy(truth: Dataset, directory: Path) -> Callback:
    """Return a callback that records the accuracy of a method's beliefs in a file, which outlasts an interruption."""
    points = _read_curve(directory)

    @cache
    def encode_true_labels() -> np.ndarray:
        cases = open_split(directory / "run" / "cases.csv", truth.options, None).cases
        true_cases = {case.id: case for case in truth.cases}
        return ClassSet.from_cases(cases).encode([true_cases[case.id] for case in cases if case.split == "train"])

    def record_accuracy(step: Step) -> None:
        if step.row and (beliefs := step.training.method.get_beliefs()) is not None:
            labels, progress = encode_true_labels(), step.training.progress
            accuracy = (beliefs.argmax(dim=1).numpy(force=True) == labels)[labels < beliefs.shape[1]].mean()
            points[:] = [*(point for point in points if point[0] < progress), (progress, accuracy)]
            write_json(directory / _CURVE_FILE, {"format": 1, "points": points})

    return record_accuracy


def _read_curve(directory: Path) -> list[tuple[float, float]]:
    return read_versioned_json(path, max_version=1)["points"] if (path := directory / _CURVE_FILE).exists() else []


def _score_audit(task: Task, trial: Trial, given: Dataset, truth: Dataset) -> dict[str, float | None]:
    directory, true_cases = trial.directory / "audit", {case.id: case for case in truth.cases}
    result = audit.audit(trial.directory / "run", directory, device=trial.settings.device)
    summaries = {summary.id: summary for summary in result.case_summaries}
    if unknown := summaries.keys() - true_cases.keys():
        raise InputError(f"{given.source}: case {min(unknown)} is not in {truth.source}. Give both the same ids.")
    cases = [case for case in given.cases if case.id in summaries]
    expected = [true_cases[case.id] for case in cases]
    errors = np.array(task.measure_label_errors(cases, expected, truth.options))
    suspicions = [summaries[case.id].suspicion for case in cases]
    is_changed = np.array([summaries[case.id].changed for case in cases])
    write_manifest(directory / "right.csv", expected)
    return {
        "true_noise_rate": float(errors.mean()),
        "estimated_noise_rate": result.summary["estimated_noise_rate"],
        "audit_auroc": roc_auc_score(errors > 0, suspicions) if errors.any() and not errors.all() else None,
        **task.score_corrections(directory, open_split(directory / "right.csv", trial.settings.data, None)),
        "right_unchanged": None if errors.all() else float(1 - is_changed[errors == 0].mean()),
    }
