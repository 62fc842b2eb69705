"""`audit` for masks: from each case's files to evidence, and from its audit to files and rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from stocot_seg.auditing.evidence import Evidence
from stocot_seg.auditing.masks import CaseAudit, open_mask_audit
from stocot_seg.auditing.strictness import compute_selection_map
from stocot_seg.auditing.tables import FINDING_COLUMNS, format_finding, get_main_kinds
from stocot_seg.core.errors import InputError, collect_problems
from stocot_seg.core.settings import Settings
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.labels import LabelSet, hash_label_map
from stocot_seg.datasets.traversal import map_cases, report_progress
from stocot_seg.io.formats import write_volume
from stocot_seg.io.output import create_output_directory, escape_file_stem
from stocot_seg.io.tables import Row
from stocot_seg.report.page import MAX_PAGE_BYTES, CaseSummary, FindingSummary
from stocot_seg.report.views import UprightCase, encode_mask_view
from stocot_seg.segmentation.outputs import replace_mask, write_description, write_mask
from stocot_seg.segmentation.sources import ProbabilitySource, open_file_source, open_run_source
from stocot_seg.segmentation.working_grid import LoadedCase, get_working_spacing
from stocot_seg.tasks.audit_output import Audit, AuditedCase, AuditFormat, write_audit
from stocot_seg.tasks.records import InferenceOptions
from stocot_seg.training.run import Run

_FORMAT = AuditFormat("masks", FINDING_COLUMNS)
_FLAGGED_VIEW_FACTOR = 4
"""On the review page, a flagged case gets this many times the bytes of another."""


def audit_run(run: Run[LabelSet], out: Path, options: InferenceOptions) -> Audit:
    """Audit a run's masks by its networks, on the grid of its scoring passes, and write the audit to `out`."""
    return _audit_masks(open_run_source(run, options.device), out, options)


def audit_probabilities(
    dataset: Dataset, path: Path, settings: Settings, out: Path, options: InferenceOptions
) -> Audit:
    """Audit masks by the directory of probabilities at `path`, and write the audit to `out`."""
    return _audit_masks(open_file_source(dataset, path, settings), out, options)


def _audit_masks(source: ProbabilitySource, out: Path, options: InferenceOptions) -> Audit:
    dataset, labels, run = source.dataset, source.labels, source.run
    indices: dict[str, dict[int, int]] = defaultdict(dict)  # into the audit, by case id and frame

    def register_frame(item: tuple[int, tuple[Case, int, Evidence]]) -> tuple[Evidence, bool]:
        index, (case, frame, evidence) = item
        indices[case.id][frame] = index
        return evidence, case.trusted

    frames = enumerate(_collect_evidence(source, options))
    spacing = get_working_spacing(run.settings.plan) if run else None
    with open_mask_audit(frames, register_frame, scoring_spacing=spacing) as audit, create_output_directory(out):
        results = []
        for case in dataset.cases:
            audits = {frame: audit.audit_case(index) for frame, index in indices[case.id].items()}
            results.append(_write_case(source.load_case(case), audits, source, out, options))
        for directory in (out, out / "corrected"):
            write_description(directory, labels, dataset.modalities)
        noise_rate = float(np.mean([result.summary.suspicion for result in results]))
        return write_audit(results, dataset, labels, out, _FORMAT, noise_rate=noise_rate, run=run)


def _collect_evidence(source: ProbabilitySource, options: InferenceOptions) -> Iterator[tuple[Case, int, Evidence]]:
    """Yield the evidence for each labelled frame, and then raise the problems of all cases."""
    problems: list[str] = []
    cases = (loaded for _, loaded in map_cases(source.dataset.cases, source.load_case, problems, threaded=False))
    for loaded, frames in report_progress(source.predict_cases(cases), len(source.dataset.cases), options.progress):
        with collect_problems(problems, f"Case {loaded.case.id}: "):
            given = loaded.grid.orientation.apply(source.labels.encode(loaded.mask))
            drawn_as, spacing = source.labels.get_drawn_as(loaded.case, loaded.mask), loaded.grid.upright_spacing
            for frame in loaded.mask.labelled_frames:
                evidence = Evidence.from_blocks(given[frame].copy(), frames[frame], spacing=spacing, drawn_as=drawn_as)
                yield loaded.case, frame, evidence
    if problems:
        raise InputError(*problems)


def _write_case(
    loaded: LoadedCase, audits: Mapping[int, CaseAudit], source: ProbabilitySource, out: Path, options: InferenceOptions
) -> AuditedCase:
    """Write a case's corrected mask and selection map, given the audit of each labelled frame."""
    case, scan, labels, orientation = loaded.case, loaded.scan, source.labels, loaded.grid.orientation
    given = labels.encode(loaded.mask)
    corrected, kept = given.copy(order="K"), np.full_like(given, 255)
    findings: list[Row] = []
    for frame, audit in audits.items():
        upright = orientation.apply(corrected[frame])
        upright[...] = audit.repair.applied_to(upright)
        orientation.apply(kept[frame])[...] = compute_selection_map(audit, upright.shape, source.settings.selection)
        row = {"id": case.id, "suspicion": audit.verdict.suspicion} | ({"frame": frame + 1} if len(given) > 1 else {})
        findings += [row | format_finding(item, labels.names, scan.grid, orientation) for item in audit.repair.findings]
    path = write_mask(out / "corrected", case.id, corrected, scan.source, labels, options.mask_format)
    selection_path = out / "selection" / (escape_file_stem(case.id) + scan.source.suffix)
    write_volume(selection_path, replace(scan.source, array=kept, layers="time"))

    frame, worst = max(audits.items(), key=lambda item: item[1].verdict.suspicion)
    changed_count, kinds = int(np.count_nonzero(corrected != given)), "; ".join(get_main_kinds(findings))
    summaries = [_summarise_finding(row) for row in sorted(findings, key=lambda row: -row["voxels"])]
    return AuditedCase(
        CaseSummary(case.id, worst.verdict.suspicion, worst.verdict.flagged, changed_count > 0, kinds, summaries),
        {"changed_voxels": changed_count, "kinds": kinds},
        findings,
        _encode_view(loaded, [array[frame] for array in (scan.array, given, corrected, kept)], worst, source),
        replace_mask(case, path, scan, labels, labels.get_drawn_as(case, loaded.mask)),
        hash_label_map(given),
    )


def _summarise_finding(row: Row) -> FindingSummary:
    size = f"{row['volume_ml']:.2f} ml" if row.get("volume_ml", 0) >= 0.01 else f"{row['voxels']} voxels"
    first, last = row["first_slice"], row["last_slice"]
    slices = f", slices {first}–{last}" if first < last else f", slice {last}" if last else ""
    return FindingSummary(row["kind"], row["structure"], size + slices)


def _encode_view(
    loaded: LoadedCase, arrays: list[np.ndarray], audit: CaseAudit, source: ProbabilitySource
) -> dict[str, Any]:
    """Encode one frame's image, given mask, corrected mask and selection map around its largest finding."""
    orientation, grid = loaded.grid.orientation, loaded.scan.grid
    image, given, corrected, kept = map(orientation.apply, arrays)
    slice_indices = np.arange(len(given))[:: -1 if orientation.flipped[0] else 1]
    window = next((rule for rule in source.settings.plan.normalisation[:1] if isinstance(rule, tuple)), None)
    spacing, letters = tuple(grid.spacing_mm.take(orientation.order).tolist()), orientation.get_edge_letters(grid)
    case = UprightCase(image, given, corrected, kept, spacing, slice_indices, letters, window)
    largest = max(audit.repair.findings, key=lambda finding: finding.voxel_count, default=None)
    divisor = len(source.dataset.cases) * (1 if audit.verdict.flagged else _FLAGGED_VIEW_FACTOR)
    return encode_mask_view(case, largest.centre if largest else None, MAX_PAGE_BYTES // divisor)
