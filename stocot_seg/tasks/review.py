"""Turning a reviewer's decisions into a new data set."""

from dataclasses import replace
from pathlib import Path

from stocot_seg.core.errors import InputError
from stocot_seg.datasets.case import Dataset
from stocot_seg.datasets.layouts import open_split
from stocot_seg.datasets.manifest import write_manifest
from stocot_seg.io.output import create_output_directory, read_versioned_json
from stocot_seg.io.tables import write_table
from stocot_seg.tasks.protocol import Task
from stocot_seg.tasks.records import AuditRecord


def open_audit(directory: Path) -> tuple[AuditRecord, Dataset]:
    """Return an audit's record and its cases as they were given, or raise `InputError` if `directory` is no audit."""
    if not (directory / "audit.json").is_file():
        raise InputError(f"{directory}: is not an audit, as it has no audit.json. Give the --out of 'stocot audit'.")
    record = AuditRecord.model_validate(read_versioned_json(directory / "audit.json", max_version=1))
    return record, open_split(directory / "given.csv", record.options, None)


def apply_decisions(task: Task, record: AuditRecord, dataset: Dataset, decisions_path: Path, out: Path) -> None:
    """Write what `open_audit` returned to `out`, with the accepted corrections and the decided cases trusted."""
    decisions = _read_decisions(decisions_path, record)
    corrected = open_split(dataset.source.with_name("manifest.csv"), record.options, None).cases
    accepted = {case.id: case for case in corrected if decisions.get(case.id) == "accept"}
    cases = tuple(replace(case, trusted=case.trusted or case.id in decisions) for case in dataset.cases)
    with create_output_directory(out):
        results = task.apply_corrections(replace(dataset, cases=cases), accepted, record, out)
        write_manifest(out / "manifest.csv", [case for case, _ in results])
        rows = [{"id": case.id, "decision": decisions[case.id], **row} for case, row in results if case.id in decisions]
        write_table(out / "changes.csv", rows, ["id", "decision"])


def _read_decisions(path: Path, record: AuditRecord) -> dict[str, str]:
    content = read_versioned_json(path, max_version=1)
    if content.get("audit") != record.audit or not isinstance(content.get("decisions"), dict):
        raise InputError(f"{path}: was not saved from this audit's report. Give the audit that it belongs to.")
    if problems := [
        f"{path}: cannot '{decision}' case '{case_id}'. Name the audit's cases, with accept, reject or skip."
        for case_id, decision in content["decisions"].items()
        if case_id not in record.digests or decision not in ("accept", "reject", "skip")
    ]:
        raise InputError(*problems)
    return {case_id: decision for case_id, decision in content["decisions"].items() if decision != "skip"}
