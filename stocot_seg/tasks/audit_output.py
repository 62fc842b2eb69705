"""What every audit writes: its tables, its review page, and the record that `apply` needs."""

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from stocot_seg.auditing.tables import compute_rates_by_column
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.manifest import write_manifest
from stocot_seg.io.output import write_json
from stocot_seg.io.tables import Row, write_table
from stocot_seg.report.page import AuditSummary, CaseSummary, write_page
from stocot_seg.tasks.records import AuditRecord
from stocot_seg.training.run import Run


@dataclass(frozen=True)
class Audit:
    """The result of `audit`.

    Attributes:
        cases: The rows of `cases.csv`, most suspect first, with `id`, `suspicion` from 0 to 1, and `flagged`.
        findings: The rows of `findings.csv`.
        summary: The numbers of `cases` and of `flagged` ones, the `estimated_noise_rate`, and the `kinds` of fault.
        case_summaries: The cases as the review page lists them, in the same order.
    """

    cases: list[Row]
    findings: list[Row]
    summary: AuditSummary
    case_summaries: list[CaseSummary]


@dataclass(frozen=True)
class AuditedCase:
    """A task's result for one case.

    Attributes:
        summary: For the review page.
        columns: The task's own columns of `cases.csv`, with `kinds`.
        findings: Its rows of `findings.csv`.
        view: The encoded image or signal, if the case is on the page.
        corrected: The case with its corrected labels.
        digest: Changes if the given labels do.
    """

    summary: CaseSummary
    columns: Row
    findings: list[Row]
    view: dict[str, Any] | None
    corrected: Case
    digest: str


@dataclass(frozen=True)
class AuditFormat:
    """How a task's audit is written: its `subject`, 'masks' or 'labels', and the first columns of `findings.csv`."""

    subject: str
    finding_columns: Sequence[str]


def write_audit(
    cases: Sequence[AuditedCase],
    dataset: Dataset,
    labels: BaseModel,
    out: Path,
    audit_format: AuditFormat,
    *,
    noise_rate: float,
    run: Run | None,
) -> Audit:
    """Write the files of an audit.

    Args:
        cases: In the order of `dataset`.
        dataset: The audited cases, as they were given.
        labels: The structures or the classes.
        out: An existing directory.
        audit_format: The task's.
        noise_rate: The estimated fraction of wrong labels.
        run: The run whose training curves the page shows, if any.
    """
    write_manifest(out / "given.csv", dataset.cases)
    write_manifest(out / "manifest.csv", [case.corrected for case in cases])
    cases = sorted(cases, key=lambda case: -case.summary.suspicion)
    user_columns = [{"patient": case.corrected.patient, **case.corrected.columns} for case in cases]
    rows = [_create_row(case, columns) for case, columns in zip(cases, user_columns, strict=True)]
    findings = [row for case in cases for row in case.findings]
    findings.sort(key=lambda row: (row["kind"] == "border", -row["suspicion"], -row.get("voxels", 0)))
    rates = compute_rates_by_column(user_columns, [case.summary.flagged for case in cases])
    summary = AuditSummary(
        format=1,
        audit=uuid.uuid4().hex,
        of=audit_format.subject,
        cases=len(cases),
        flagged=sum(case.summary.flagged for case in cases),
        estimated_noise_rate=noise_rate,
        kinds=dict(Counter(row["kinds"].partition(";")[0] for row in rows if row["kinds"]).most_common()),
    )
    digests = {case.summary.id: case.digest for case in cases}
    record = AuditRecord(audit=summary["audit"], labels=labels.model_dump(), options=dataset.options, digests=digests)
    write_table(out / "cases.csv", rows)
    write_table(out / "findings.csv", findings, audit_format.finding_columns)
    write_table(out / "rates.csv", rates, ["column", "value", "cases", "flagged", "rate", "low", "high"])
    views = [(case.summary, case.view) for case in cases if case.view]
    curves = run.get_fold_directory() / "curves.png" if run else None
    write_page(out / "report.html", summary, views, rates, labels, curves)
    write_json(out / "audit.json", summary | record.model_dump())
    return Audit(rows, findings, summary, [case.summary for case in cases])


def _create_row(case: AuditedCase, user_columns: Row) -> Row:
    row = {"id": case.summary.id, "suspicion": case.summary.suspicion, "flagged": case.summary.flagged}
    row |= case.columns | {"trusted": case.corrected.trusted}
    return row | {name: cell for name, cell in user_columns.items() if name not in row}
