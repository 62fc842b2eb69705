"""The skin lesion images of the ISIC archive and its challenges."""

import csv
from pathlib import Path

from stocot_seg.core.errors import wrap_read_errors
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.layouts.file_search import match_files
from stocot_seg.datasets.manifest import BOOLEAN_VALUES, SPLITS
from stocot_seg.io.tables import read_table

_ID_COLUMNS = ("isic_id", "image_name", "image_id", "image")


def list_isic_cases(directory: Path, files: list[Path]) -> list[Case]:
    """List the `ISIC_*.jpg` images below `directory` that have a row in a table of diagnoses among `files`."""
    tables = [path for path, _ in match_files(files, r"(metadata|train|.*isic.*groundtruth.*)\.csv")]
    images = {path.stem: path for path in directory.rglob("ISIC_*") if path.suffix.lower() == ".jpg"} if tables else {}
    cases: dict[str, Case] = {}
    for path in tables if images else ():
        split = next((SPLITS[name] for name in ("validation", "test") if name in path.name.lower()), SPLITS["train"])
        for row in _read_rows(path):
            case_id = next((row.pop(key) for key in _ID_COLUMNS if key in row), "")
            if case_id in images and (label := _get_diagnosis(row)) is not None:
                patient = row.get("patient_id") or row.get("lesion_id", "")
                cases[case_id] = Case(case_id, {"": images[case_id]}, patient=patient, split=split, classes={"": label})
    return list(cases.values())


def _read_rows(path: Path) -> list[dict[str, str]]:
    """Read a table, keeping upper-case column names such as MEL, which are classes. The 2016 table has no header."""
    with wrap_read_errors(path, "an ISIC table"), path.open(encoding="utf-8-sig") as file:
        if file.read(5) == "ISIC_":
            file.seek(0)
            return list(csv.DictReader(file, ["image", "target"]))
    table = read_table(path, lambda keys: len(keys) if set(keys) & set(_ID_COLUMNS) else 0, "an 'isic_id' column")
    names = {key: original if original.isupper() else key for key, original in table.column_names.items()}
    return [{names[key]: cell for key, cell in row.items()} for _, row in table]


def _get_diagnosis(row: dict[str, str]) -> str | None:
    """Return the class in a diagnosis column or in one-hot columns: '' if it is missing, None if there are neither."""
    for column in ("diagnosis_1", "benign_malignant", "target"):
        if column in row:
            return {"0": "benign", "1": "malignant"}.get(row[column].removesuffix(".0"), row[column])
    if not row or not all(cell in BOOLEAN_VALUES for cell in row.values()):
        return None
    return next((name for name, cell in row.items() if BOOLEAN_VALUES[cell]), "nevus" if "melanoma" in row else "")
