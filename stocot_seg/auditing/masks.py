"""The audit of a set of masks: measure every case, compare each with the others, then correct.

Scoring passes, the `audit` command and `audit_cases` all run `open_mask_audit`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from stocot_seg.auditing.correction import Repair, repair_mask
from stocot_seg.auditing.evidence import Evidence
from stocot_seg.auditing.evidence_store import EvidenceStore
from stocot_seg.auditing.flagging import Verdict, compute_verdicts
from stocot_seg.auditing.measures import Measures, compute_measures
from stocot_seg.core.arrays import FloatArray
from stocot_seg.core.geometry import compute_zoom

MAX_MEMORY_BYTES = 2**25
"""Compressed evidence beyond this size goes to an unnamed temporary file."""


@dataclass(frozen=True, eq=False)
class CaseAudit:
    """The audit of one mask.

    Attributes:
        evidence: The mask and the model's prediction for it.
        verdict: Has `suspicion`, from 0 to 1, and `flagged`.
        repair: Has the `findings`, and `applied_to(labels)`, which returns the corrected mask.
    """

    evidence: Evidence
    verdict: Verdict
    repair: Repair


@dataclass(frozen=True)
class MaskAudit:
    """The verdicts on all masks, and `audit_case(index)`, which computes the correction of one."""

    verdicts: list[Verdict]
    audit_case: Callable[[int], CaseAudit]


@contextmanager
def open_mask_audit[Item](
    items: Iterable[Item],
    load_case: Callable[[Item], tuple[Evidence, bool]],
    *,
    scoring_spacing: Sequence[float] | None = None,
    caution: float | None = None,
    map_items: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map,
) -> Iterator[MaskAudit]:
    """Compare all masks with one another, and keep their evidence until the context exits.

    Thresholds are in voxels, so every case is measured at one spacing. Corrections are made on each mask's own grid.

    Args:
        items: One per mask.
        load_case: Maps an item to its evidence, and whether its mask is trusted.
        scoring_spacing: The spacing at which to measure, per axis; by default the median of the cases'.
        caution: In training, subtracted from the log-odds that a structure is wrong.
        map_items: Distributes the work. Evidence stays in the process that loaded it, so this must give each index to
            the same process in every call.

    Yields:
        The audit, with cases in the order of `items`.
    """

    def store_case(indexed_item: tuple[int, Item]) -> tuple[tuple[float, ...], bool]:
        evidence, is_trusted = load_case(indexed_item[1])
        store[indexed_item[0]] = evidence
        return evidence.spacing, is_trusted

    def get_zoom(evidence: Evidence) -> FloatArray:
        zoom, axes = np.ones(len(evidence.spacing)), evidence.axes
        zoom[axes] = compute_zoom(np.take(evidence.spacing, axes), np.take(target_spacing, axes))
        return zoom

    def measure_case(index: int) -> Measures:
        evidence = store[index]
        return compute_measures(evidence.resample(get_zoom(evidence).tolist()))

    def audit_case(index: int) -> CaseAudit:
        evidence, verdict = store[index], verdicts[index]
        voxel_scale = float(get_zoom(evidence).prod() ** (-1 / max(len(evidence.axes), 1)))
        return CaseAudit(evidence, verdict, repair_mask(evidence, verdict, voxel_scale))

    with SpooledTemporaryFile(MAX_MEMORY_BYTES) as file:
        store = EvidenceStore(file)
        spacings, trusted = zip(*map_items(store_case, enumerate(items)), strict=True)
        target_spacing = scoring_spacing or np.median(spacings, axis=0)
        verdicts = compute_verdicts(list(map_items(measure_case, range(len(spacings)))), trusted, caution)
        yield MaskAudit(verdicts, audit_case)


def audit_cases(cases: Iterable[Evidence], *, trusted: Sequence[bool] | None = None) -> Iterator[CaseAudit]:
    """Audit masks by any model's probabilities, without files or torch.

    Each case is compared with the others, so pass all of them at once.

    Args:
        cases: One `Evidence.of(labels, probabilities)` per mask, all 2D or all 3D.
        trusted: A flag per case. Trusted masks are never flagged, and define the correct annotation style.

    Yields:
        Each case's `verdict` and `repair`, in order.

    Raises:
        ValueError: If there is no case, or `trusted` has another length than `cases`.

    Example:
        >>> disc = (np.hypot(*(np.indices((64, 64)) - 32)) < 12).astype(np.uint8)
        >>> masks, probabilities = [np.roll(disc, 6, axis=0)] + [disc] * 19, np.stack([1.0 - disc, disc])
        >>> first, *others = audit_cases(Evidence.of(mask, probabilities) for mask in masks)
        >>> first.verdict.flagged, first.repair.findings[0].kind, others[0].verdict.flagged
        (True, 'shifted', False)
    """
    pairs = zip(cases, repeat(False) if trusted is None else trusted, strict=trusted is not None)
    with open_mask_audit(pairs, lambda pair: pair) as audit:
        yield from map(audit.audit_case, range(len(audit.verdicts)))
