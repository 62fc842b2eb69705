"""`evaluate` for class labels."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from stocot_seg.classification.outputs import CORRECTED_FILE, ClassTable
from stocot_seg.core.errors import InputError, collect_problems
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.datasets.manifest import get_label_columns
from stocot_seg.io.tables import Row
from stocot_seg.metrics.classes import compute_class_scores
from stocot_seg.tasks.scores import MetricOptions, Scores, format_estimate, format_number


def score_predictions(predictions: Path, reference: Dataset, options: MetricOptions) -> Scores:
    """Score a table of classes, or the directory of `predict` or `audit`, against the labelled `reference` cases."""
    table = ClassTable.read(predictions)
    is_audit = table.path.name == CORRECTED_FILE  # which has no test cases
    cases = [case for case in reference.cases if any(case.classes.values()) and not (is_audit and case.split == "test")]
    if not cases:
        raise InputError(f"{reference.source}: none of these cases has a label, so there is nothing to score.")
    labels, predicted, scores = _read_predictions(table, cases)
    expected, no_label = labels.encode(cases), labels.class_count
    if ((predicted == no_label) & (expected < no_label)).any():
        raise InputError(f"{table.path}: some cases have no predicted label for {', '.join(labels.names)}. Add them.")
    patients = [case.group for case in cases]
    estimates, aucs = compute_class_scores(expected, predicted, scores, patients, classes=no_label)
    confusion = np.zeros((labels.cell_count, no_label + 1, no_label + 1), np.int64)
    np.add.at(confusion, (np.arange(labels.cell_count), expected, predicted), 1)
    confusion, is_correct = confusion[:, :-1, :-1], ((predicted == expected) | (expected == no_label)).all(axis=1)
    means = {name: asdict(estimate) for name, estimate in estimates.items()}
    by_class = {name: _score_class(confusion, index, aucs[index], labels) for index, name in enumerate(labels.names)}
    rows = [
        {"id": case.id, **get_label_columns(labels.decode(truth), "reference")}
        | {**get_label_columns(labels.decode(prediction)), "correct": correct}
        for case, truth, prediction, correct in zip(cases, expected, predicted, is_correct.tolist(), strict=True)
    ]
    summary = {"format": 1, "cases": len(cases), "mean": means, "labels": by_class}
    return Scores(rows, summary, {"confusion.csv": _tabulate_confusion(confusion, labels)}, _format_report(summary))


def _read_predictions(table: ClassTable, cases: list[Case]) -> tuple[ClassSet, np.ndarray, np.ndarray | None]:
    """Return the classes of both sides, the (case, cell) predictions, and the (case, output) probabilities, if any."""
    rows, labels = table.match_cases(cases), ClassSet.from_cases(cases)
    if not labels.multi_label:
        predicted_names = (row.classes.get("", "") for row in rows)
        labels = ClassSet.from_names([*labels.names, *table.probability_columns.values(), *predicted_names])
    problems: list[str] = []
    with collect_problems(problems, f"{table.path}: "):
        probabilities, predicted = table.get_probabilities(rows, labels), labels.encode(rows)
    if problems:
        raise InputError(*problems)
    if probabilities is None:
        return labels, predicted, None
    predicted = np.where(predicted < labels.class_count, predicted, probabilities.argmax(axis=1))
    return labels, predicted, labels.to_score_columns(probabilities)


def _score_class(confusion: np.ndarray, index: int, auc: float, labels: ClassSet) -> Row:
    matrix, row = (confusion[index], 1) if labels.multi_label else (confusion[0], index)
    true_positives = int(matrix[row, row])
    case_count, predicted_count = int(matrix[row].sum()), int(matrix[:, row].sum())
    return {
        "cases": case_count,
        "recall": true_positives / case_count if case_count else None,
        "precision": true_positives / predicted_count if predicted_count else None,
        "auc": None if np.isnan(auc) else float(auc),
    }


def _tabulate_confusion(confusion: np.ndarray, labels: ClassSet) -> list[Row]:
    values = ("0", "1") if labels.multi_label else labels.names
    return [
        ({"label": name} if labels.multi_label else {})
        | {"reference": value}
        | {f"predicted_{other}": count for other, count in zip(values, counts, strict=True)}
        for name, matrix in zip(labels.names, confusion.tolist(), strict=False)
        for value, counts in zip(values, matrix, strict=True)
    ]


def _format_report(summary: Row) -> list[list[dict[str, str]]]:
    classes = [
        {"class": name, "cases": str(row["cases"])}
        | {title: format_number(row[title.lower()], 3) for title in ("recall", "precision", "AUC")}
        for name, row in summary["labels"].items()
    ]
    means = [
        {f"{summary['cases']} cases": name.replace("_", " ").replace("auc", "AUC")} | format_estimate("", estimate)
        for name, estimate in summary["mean"].items()
    ]
    return [classes, means]
