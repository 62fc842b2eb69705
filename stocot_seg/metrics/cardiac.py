"""Ventricular volumes and ejection fraction."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

_SOURCES = ("reference", "predicted")


def compute_cardiac_function(scored: Iterable[tuple[str, str, Mapping[str, Any]]]) -> list[dict[str, Any]]:
    """Compute the end-diastolic (ED) and end-systolic (ES) volume and the ejection fraction of each cavity.

    The volumes of a patient's slices are summed. Papillary muscle counts towards the blood pool, as it is contoured
    in only some slices. Myocardium, other phases, and cases without a patient id or a physical spacing are skipped.

    Args:
        scored: (patient id, cardiac phase, scores) for each label of each case. The scores need the keys `label`,
            `unit`, `reference_ml` and `predicted_ml`.

    Returns:
        A row for each patient and cavity that has both phases: `patient`, `label`, and `<source>_edv_ml`,
        `<source>_esv_ml` and `<source>_ef_percent` for the sources `reference` and `predicted`. The ejection fraction
        is None if the end-diastolic volume is 0.
    """
    cavities: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for patient, phase, scores in scored:
        label = "blood pool" if "papillary" in scores["label"].lower() else scores["label"]
        is_cavity = not re.search("myo|wall", scores["label"], re.IGNORECASE)
        if patient and is_cavity and phase.upper() in ("ED", "ES") and scores["unit"] == "mm":
            for source in _SOURCES:
                cavities[patient, label][f"{source}_{phase.lower()}v_ml"] += scores[f"{source}_ml"]
    rows: list[dict[str, Any]] = []
    for (patient, label), volumes in cavities.items():
        if len(volumes) == 2 * len(_SOURCES):
            rows.append({"patient": patient, "label": label, **dict(sorted(volumes.items()))})
            for source in _SOURCES:
                edv_ml, esv_ml = volumes[f"{source}_edv_ml"], volumes[f"{source}_esv_ml"]
                rows[-1][f"{source}_ef_percent"] = 100 * (1 - esv_ml / edv_ml) if edv_ml else None
    return rows
