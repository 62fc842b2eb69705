"""`apply` for masks."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from stocot_seg.core.errors import InputError
from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.labels import LabelSet, hash_label_map
from stocot_seg.datasets.masks import read_mask
from stocot_seg.datasets.scans import read_labelled_scan
from stocot_seg.datasets.traversal import map_cases
from stocot_seg.io.tables import Row
from stocot_seg.segmentation.outputs import replace_mask, write_description, write_mask
from stocot_seg.tasks.records import AuditRecord


def apply_corrections(
    dataset: Dataset, accepted: Mapping[str, Case], record: AuditRecord, out: Path
) -> list[tuple[Case, Row]]:
    """Write every case's mask into `out`: the corrected one if it was `accepted`, else the given one.

    Raises:
        InputError: If a given mask has changed since the audit.
    """
    labels = LabelSet.model_validate(record.labels)

    def write_case(case: Case) -> tuple[Case, Row]:
        scan, mask = read_labelled_scan(case, dataset.options)
        given = result = labels.encode(mask)
        if hash_label_map(given) != record.digests[case.id]:
            raise InputError("its mask has changed since the audit. Audit it again, and review that report.")
        if corrected := accepted.get(case.id):
            result = labels.encode(read_mask(corrected, scan.source, ReadOptions(ignore_label=labels.ignore_label)))
        path = write_mask(out / "labels", case.id, result, scan.source, labels)
        row = {"changed_voxels": int(np.count_nonzero(result != given))}
        return replace_mask(case, path, scan, labels, labels.get_drawn_as(case, mask)), row

    write_description(out, labels, dataset.modalities)
    return [result for _, result in map_cases(dataset.cases, write_case)]
