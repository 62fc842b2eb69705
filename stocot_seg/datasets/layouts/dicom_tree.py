"""A directory tree exported by a PACS or an archive: DICOM series, and the SEG or RTSTRUCT files that refer to them."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from stocot_seg.core.errors import collect_problems
from stocot_seg.datasets.case import Case, Split
from stocot_seg.io.dicom.files import SEGMENTATION_MODALITIES, is_image, open_dicom
from stocot_seg.io.dicom.segments import get_referenced_series
from stocot_seg.io.formats import is_dicom_file, split_suffix


@dataclass
class _Series:
    number: str
    patient: str
    paths: list[Path] = field(default_factory=list)


def list_dicom_tree_cases(directory: Path, problems: list[str]) -> list[Case]:
    """List a case per segmentation, and a case per series of each patient who has no segmentation.

    Case ids come from the user's directory names and patients are numbered, so no identifying data leaves the headers.

    Args:
        directory: The root of the tree.
        problems: Receives a message for each unreadable file, and each segmentation whose series is missing.

    Returns:
        The cases. Those without a segmentation are in the test split, unless the tree has no segmentations at all.
    """
    series_by_uid: dict[str, _Series] = {}
    masks_by_uid: dict[str | None, list[Path]] = defaultdict(list)
    pseudonyms = {"": ""}
    for path in sorted(filter(is_dicom_file, directory.rglob("*"))):
        with collect_problems(problems):
            if (file := open_dicom(path)).get("Modality") in SEGMENTATION_MODALITIES:
                masks_by_uid[get_referenced_series(file)].append(path)
            elif is_image(file):
                patient = pseudonyms.setdefault(str(file.get("PatientID") or ""), f"patient-{len(pseudonyms):04d}")
                series = _Series(str(file.get("SeriesNumber") or ""), patient)
                series_by_uid.setdefault(str(file.get("SeriesInstanceUID")), series).paths.append(path)
    problems += [
        f"{path}: refers to series {uid}, which is not in {directory}. Export that series too, or remove this file."
        for uid, paths in masks_by_uid.items()
        if uid not in series_by_uid
        for path in paths
    ]
    roots = {uid: Path(os.path.commonpath(series.paths)) for uid, series in series_by_uid.items()}
    series_counts = Counter(path for root in roots.values() for path in (root, *root.parents))
    segmented_patients = {series.patient or uid for uid, series in series_by_uid.items() if uid in masks_by_uid}
    cases: list[Case] = []
    used_ids: set[str] = set()
    for uid, series in series_by_uid.items():
        selector = uid if series_counts[roots[uid]] > 1 else None  # Needed if other series share the directory.
        name = split_suffix("_".join(roots[uid].relative_to(directory).parts))[0] or directory.resolve().name
        name += "" if selector is None else f"_series{series.number}"
        masks = masks_by_uid.get(uid, []) if (series.patient or uid) in segmented_patients else [None]
        for mask in masks:
            case_id = name + (f"_{split_suffix(mask.name)[0]}" if mask and len(masks) > 1 else "")
            case_id += f"_{len(cases) + 1}" if case_id in used_ids else ""
            used_ids.add(case_id)
            labels = {"": mask} if mask else {}
            split: Split = "test" if masks_by_uid and not mask else "train"
            cases.append(Case(case_id, {"": roots[uid]}, labels, series.patient, split, series=selector))
    return cases
