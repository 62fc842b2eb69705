"""`audit` for class labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from safetensors.numpy import load_file

from stocot_seg.auditing.labels import LabelAudit, audit_labels
from stocot_seg.classification.outputs import CORRECTED_FILE, ClassTable, write_class_table
from stocot_seg.core.errors import InputError
from stocot_seg.core.settings import Settings
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.datasets.samples import SampleReader
from stocot_seg.datasets.traversal import map_cases, report_progress
from stocot_seg.io.output import create_output_directory
from stocot_seg.io.tables import Row
from stocot_seg.report.page import MAX_PAGE_BYTES, CaseSummary, FindingSummary
from stocot_seg.report.samples import encode_sample_view
from stocot_seg.tasks.audit_output import Audit, AuditedCase, AuditFormat, write_audit
from stocot_seg.tasks.records import InferenceOptions
from stocot_seg.training.run import OPINION_FILE, Run

_FORMAT = AuditFormat("labels", ("id", "class", "kind", "suspicion", "probability"))
_MAX_PAGE_CASES = 2000
_MAX_CLASSES_SHOWN = 5


def audit_with_opinion(
    labels: ArrayLike, probabilities: ArrayLike, trusted: Sequence[bool], opinion: Mapping[str, Any], rows: Any = ...
) -> LabelAudit:
    """Run `audit_labels`, preferring a method's own `opinion`: its transition matrix, and its beliefs for `rows`."""
    audit = audit_labels(labels, probabilities, trusted=trusted, transition=opinion.get("transition"))
    if "beliefs" in opinion:
        audit.beliefs[rows] = opinion["beliefs"]
    return audit


def audit_run(run: Run[ClassSet], out: Path, options: InferenceOptions) -> Audit:
    """Audit a run's labels: with folds by the networks that did not train on each case, else with its opinion."""
    from stocot_seg.classification.prediction import load_predictor, predict_cases  # imports torch

    dataset = open_dataset(run.manifest, run.settings.data)
    cases, labels, folds = dataset.cases, run.description.labels, run.description.held_out
    groups = {fold: [case for case in cases if folds.get(case.id) == fold] for fold in {None, *folds.values()}}
    predictors = {fold: load_predictor(run, options.device, fold) for fold, group in groups.items() if group}
    results = chain(*(predict_cases(run, groups[fold], item.predict_samples) for fold, item in predictors.items()))
    scores = dict(report_progress(results, len(cases), options.progress))
    opinion = load_file(path) if not folds and (path := run.folder / OPINION_FILE).exists() else {}
    trusted, is_training = [case.trusted for case in cases], [case.split == "train" for case in cases]
    audit = audit_with_opinion(labels.encode(cases), [scores[case.id] for case in cases], trusted, opinion, is_training)
    return _write_label_audit(audit, dataset, labels, out, run)


def audit_probabilities(
    dataset: Dataset, path: Path, settings: Settings, out: Path, options: InferenceOptions
) -> Audit:
    """Audit class labels by the table of probabilities at `path`, and write the audit to `out`."""
    cases = tuple(case for case in dataset.select_splits("train", "validation").cases if any(case.classes.values()))
    table, labels = ClassTable.read(path), ClassSet.from_cases(cases)
    if not labels.multi_label:
        labels = ClassSet.from_names([*labels.names, *table.probability_columns.values()])
    if (probabilities := table.get_probabilities(table.match_cases(cases), labels)) is None:
        raise InputError(f"{table.path}: has no probabilities. Give each class a column 'p_<class>'.")
    audit = audit_labels(labels.encode(cases), probabilities, trusted=[case.trusted for case in cases])
    return _write_label_audit(audit, replace(dataset, cases=cases), labels, out, None)


def _write_label_audit(audit: LabelAudit, dataset: Dataset, labels: ClassSet, out: Path, run: Run | None) -> Audit:
    corrected, suspicion, error_probability = audit.corrected, audit.suspicion, audit.error_probability
    shown = [dataset.cases[index] for index in np.argsort(-suspicion, kind="stable")[:_MAX_PAGE_CASES].tolist()]
    read_sample, view_bytes = SampleReader(dataset.options), MAX_PAGE_BYTES // len(shown)
    shown = [case for case in shown if case.images]
    encoded = map_cases(shown, lambda case: encode_sample_view(read_sample(case), view_bytes))
    if not (views := {case.id: view for case, view in encoded}):
        raise InputError(f"{dataset.source}: has no 'image' column, so there is nothing to show. Add one.")

    def describe_case(index: int, case: Case) -> AuditedCase:
        given, proposed, beliefs = audit.given[index].tolist(), corrected[index].tolist(), audit.beliefs[index]
        findings = [
            {"id": case.id} | _describe_error(labels, cell, given[cell], beliefs[:, cell], probability)
            for cell, probability in enumerate(error_probability[index].tolist())
            if probability > 0.5
        ]
        old, new = labels.format_labels(given), labels.format_labels(proposed)
        items = [FindingSummary(row["kind"], row["class"], f"probability {row['probability']:.2f}") for row in findings]
        summary = CaseSummary(case.id, float(suspicion[index]), bool(findings), old != new, f"{old} -> {new}", items)
        columns = {"given": old, "proposed": new, "kinds": "; ".join(dict.fromkeys(item.kind for item in items))}
        view = views[case.id] | {"labels": _list_labels(labels, given, proposed, beliefs)} if case.id in views else None
        return AuditedCase(summary, columns, findings, view, replace(case, classes=labels.decode(proposed)), str(given))

    with create_output_directory(out):
        write_class_table(out / CORRECTED_FILE, (case.id for case in dataset.cases), labels, corrected, audit.beliefs)
        cases = [describe_case(index, case) for index, case in enumerate(dataset.cases)]
        return write_audit(cases, dataset, labels, out, _FORMAT, noise_rate=audit.noise_rate, run=run)


def _describe_error(labels: ClassSet, cell: int, given: int, beliefs: np.ndarray, error_probability: float) -> Row:
    other = int(np.where(np.arange(len(beliefs)) == given, -1, beliefs).argmax())
    name = labels.names[cell if labels.multi_label else given]
    kind = ("extra", "missed")[other] if labels.multi_label else f"likely {labels.names[other]}"
    return {"class": name, "kind": kind, "suspicion": error_probability, "probability": float(beliefs[other])}


def _list_labels(labels: ClassSet, given: list[int], proposed: list[int], beliefs: np.ndarray) -> list[Row]:
    """Return the page's table: every label of a multi-label case, else the given class and the most probable ones."""
    scores = labels.to_score_columns(beliefs[None])[0]
    if labels.multi_label:
        old, new = ([("no", "yes", "–")[value] for value in row] for row in (given, proposed))
        indices = list(range(labels.cell_count))
    else:
        old, new = (["✓" * (index == row[0]) for index in range(labels.class_count)] for row in (given, proposed))
        indices = list(dict.fromkeys([*np.argsort(-scores)[:_MAX_CLASSES_SHOWN].tolist(), given[0]]))
    return [
        {
            "name": labels.names[index],
            "given": old[index],
            "proposed": new[index],
            "probability": round(scores[index], 3),
        }
        for index in indices
    ]
