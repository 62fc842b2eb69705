"""The Sunnybrook Cardiac Data, in any of its three published layouts."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stocot_seg.core.errors import wrap_read_errors
from stocot_seg.core.geometry import Grid
from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.case import Case, Split
from stocot_seg.io.contours import fill_contours
from stocot_seg.io.formats import read_volume
from stocot_seg.io.tables import read_table
from stocot_seg.io.volume import Segment

type _Contours = dict[int, dict[str, Path]]
"""One patient's contour files, by instance number and contour kind."""
CONTOUR_PATTERN = re.compile(r"IM-\d+-(?P<instance>\d+)-(?P<kind>i|o|p\d)contour-manual\.txt", re.IGNORECASE)
"""The name of a contour file. The kinds are inner (endocardium), outer (epicardium) and papillary muscle."""
BLOOD_POOL, MYOCARDIUM, PAPILLARY = "blood pool", "myocardium", "papillary muscle"
ENCLOSING_STRUCTURES = {PAPILLARY: BLOOD_POOL, BLOOD_POOL: MYOCARDIUM}
"""The structure that includes another on slices where the latter has no contour."""
_PHASE_COUNT = 20
_OFFICIAL_SPLITS: dict[Split, dict[str, tuple[int, ...]]] = {
    "validation": {"HF-I": (5, 6, 7, 8), "HF-NI": (7, 11, 31, 33), "HYP": (6, 7, 8, 37), "N": (5, 6, 7)},
    "test": {"HF-I": (9, 10, 11, 12), "HF-NI": (12, 13, 14, 15), "HYP": (9, 10, 11, 12), "N": (9, 10, 11)},
}


def list_sunnybrook_cases(directory: Path, options: ReadOptions, problems: list[str]) -> list[Case]:
    """List a case per contoured slice.

    Patients without images are skipped, because the images are published in parts that are downloaded separately.

    Args:
        directory: The directory that holds the contour and DICOM files, at any depth.
        options: `options.sunnybrook` selects all slices with the official split, or the slices that have papillary
            contours with every third patient as the test split.
        problems: Receives a message if images are missing.

    Returns:
        The cases, each with a `phase` column of 'ED' or 'ES'.
    """
    contours_by_patient: dict[str, _Contours] = defaultdict(lambda: defaultdict(dict))
    for path in sorted(directory.rglob("IM-*contour-manual.txt")):
        if (match := CONTOUR_PATTERN.fullmatch(path.name)) and (patient := _find_patient(path, {})):
            contours_by_patient[patient][int(match["instance"])][match["kind"].lower()] = path
    stacks = _index_cine_stacks(directory) if contours_by_patient else {}
    cases = []
    for patient, contours in contours_by_patient.items():
        if patient not in stacks:
            continue
        if not (complete := [stack for stack in stacks[patient].values() if contours.keys() <= stack.keys()]):
            problems.append(f"{patient}: no series has all contoured images, up to {max(contours)}. Extract it again.")
            continue
        stack = complete[0] if len(complete) == 1 else max(complete, key=lambda stack: _score_contrast(stack, contours))
        phases, split = _infer_phases(contours), _get_official_split(patient)
        for instance, files in contours.items():
            has_papillary = {"i", "o"} <= files.keys() and len(files) > 2
            if options.sunnybrook == "official" or has_papillary:
                case_id, columns = f"{patient}-IM-0001-{instance:04d}", {"phase": phases[instance]}
                images, labels = {"": stack[instance]}, {"": min(files.values())}
                cases.append(Case(case_id, images, labels, patient, split, columns=columns))
    if contours_by_patient and not cases and not problems:
        problems.append(f"{directory}: has no images for the selected Sunnybrook contours. Extract the DICOM files.")
    if options.sunnybrook == "papillary":
        test_patients = sorted({case.patient for case in cases})[2::3]
        cases = [replace(case, split="test" if case.patient in test_patients else "train") for case in cases]
    return cases


def read_contour_segments(path: Path, grid: Grid) -> list[Segment]:
    """Rasterise all contours of the slice that the contour file `path` belongs to, as disjoint segments on `grid`."""
    regions: dict[str, NDArray[np.bool_]] = {}
    for sibling in path.parent.glob(f"{path.name.rsplit('-', 2)[0]}-*contour-manual.txt"):
        if match := CONTOUR_PATTERN.fullmatch(sibling.name):
            kind = match["kind"].lower()[0]
            regions[kind] = _rasterise_contour(sibling, grid) | regions.get(kind, False)
    segments, covered = [], np.zeros(grid.shape, bool)
    for kind, name, value in (("p", PAPILLARY, 3), ("i", BLOOD_POOL, 1), ("o", MYOCARDIUM, 2)):
        if kind in regions:  # Each contour encloses the preceding ones.
            segments.append(Segment(name, regions[kind] & ~covered, grid, value))
            covered |= regions[kind]
    return segments


def _read_contour_points(path: Path) -> NDArray[np.float64]:
    """Return (point, 2) zero-based column and row coordinates. The files are one-based."""
    with wrap_read_errors(path, "lines of 'column row'"):
        return np.loadtxt(path, ndmin=2).reshape(-1, 2) - 1


def _rasterise_contour(path: Path, grid: Grid) -> NDArray[np.bool_]:
    return fill_contours([_read_contour_points(path)], grid.shape[:2])[..., None]


def _find_patient(path: Path, original_ids: dict[str, str]) -> str | None:
    """Return the zero-padded id of the nearest directory that is named after a patient."""
    matches = (re.fullmatch(r"(SC-[A-Z-]+)-(\d+)", original_ids.get(part, part)) for part in reversed(path.parts))
    return next((f"{match[1]}-{int(match[2]):02d}" for match in matches if match), None)


def _index_cine_stacks(directory: Path) -> dict[str, dict[Path, dict[int, Path]]]:
    """Return the short-axis images by patient, directory and instance number."""
    original_ids = {
        row["patientid"]: row["originalid"]
        for table_path in directory.rglob("scd_patientdata.csv")
        for _, row in read_table(table_path, lambda keys: "originalid" in keys, "'PatientID' and 'OriginalID'")
    }
    stacks: dict[str, dict[Path, dict[int, Path]]] = defaultdict(lambda: defaultdict(dict))
    for path in sorted(directory.rglob("IM-*.dcm")):
        is_short_axis = path.parent.parent.name not in original_ids or path.parent.name.upper().startswith("CINESAX")
        patient, match = _find_patient(path, original_ids), re.match(r"IM-\d+-(\d+)", path.name)
        if is_short_axis and patient and match:
            stacks[patient][path.parent].setdefault(int(match[1]), path)
    return stacks


def _score_contrast(stack: dict[int, Path], contours: _Contours) -> float:
    """Sum how much brighter the blood pools are than their rims. The series that was contoured scores highest."""
    from scipy.ndimage import binary_dilation

    total = 0.0
    for instance in (instance for instance, files in contours.items() if "i" in files):
        image = read_volume(stack[instance])
        if (pool := _rasterise_contour(contours[instance]["i"], image.grid)).any():
            rim = binary_dilation(pool, iterations=3) & ~pool
            total += (image.array[0][pool].mean() - image.array[0][rim].mean()) / image.array.std()
    return total


def _infer_phases(contours: _Contours) -> dict[int, str]:
    """Label each instance 'ED' if it is within three phases of the largest blood pool, and otherwise 'ES'."""
    area_by_phase: Counter[int] = Counter()
    for instance, files in contours.items():
        x, y = _read_contour_points(files.get("i", min(files.values()))).T
        area_by_phase[instance % _PHASE_COUNT] += round(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)))
    end_diastole = area_by_phase.most_common(1)[0][0]
    return {instance: "ED" if (instance - end_diastole + 3) % _PHASE_COUNT <= 6 else "ES" for instance in contours}


def _get_official_split(patient: str) -> Split:
    group, _, number = patient.removeprefix("SC-").rpartition("-")
    return next((split for split, groups in _OFFICIAL_SPLITS.items() if int(number) in groups.get(group, ())), "train")
