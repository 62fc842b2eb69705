"""`apply` for class labels."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from stocot_seg.core.errors import InputError
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.io.tables import Row
from stocot_seg.tasks.records import AuditRecord


def apply_corrections(
    dataset: Dataset, accepted: Mapping[str, Case], record: AuditRecord, out: Path
) -> list[tuple[Case, Row]]:
    """Return every case with its corrected labels if they were `accepted`, else with the given ones.

    Raises:
        InputError: If a given label has changed since the audit.
    """
    labels, cases, results = ClassSet.model_validate(record.labels), dataset.cases, []
    reviewed = labels.encode([accepted.get(case.id, case) for case in cases])
    for case, old, new in zip(cases, labels.encode(cases).tolist(), reviewed.tolist(), strict=True):
        if str(old) != record.digests[case.id]:
            raise InputError(f"Case {case.id}: its label has changed since the audit. Audit again, and review that.")
        row: Row = {"given": labels.format_labels(old), "now": labels.format_labels(new)}
        results.append((replace(case, classes=labels.decode(new)), row))
    return results
