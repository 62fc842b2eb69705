"""The PTB-XL dataset of 12-lead ECGs."""

import ast
import csv
from pathlib import Path

from stocot_seg.core.errors import wrap_read_errors
from stocot_seg.datasets.case import Case, Split
from stocot_seg.datasets.layouts.file_search import find_label_file, match_files
from stocot_seg.datasets.manifest import BOOLEAN_VALUES
from stocot_seg.io.tables import read_table

_SPLIT_BY_FOLD: dict[str, Split] = {"9": "validation", "10": "test"}


def list_ptbxl_cases(files: list[Path]) -> list[Case]:
    """List a case per ECG of each `ptbxl_database.csv` among `files`, at 100 Hz if available and else at 500 Hz.

    The labels are the five diagnostic superclasses. A statement counts whatever its likelihood.
    """
    cases = []
    for path, _ in match_files(files, r"ptbxl_database\.csv"):
        statement_path = find_label_file(path, files, r"scp_statements\.csv")
        with wrap_read_errors(statement_path, "PTB-XL's statements"), statement_path.open(encoding="utf-8-sig") as file:
            diagnostic_rows = (row for row in csv.DictReader(file) if BOOLEAN_VALUES[row["diagnostic"]])
            superclass_by_code = {row[""]: row["diagnostic_class"] for row in diagnostic_rows}
        class_names = sorted(set(superclass_by_code.values()))
        record_column = "filename_lr" if (path.parent / "records100").is_dir() else "filename_hr"
        with wrap_read_errors(path, "PTB-XL's database"):
            for _, row in read_table(path, lambda keys: "scp_codes" in keys, "'scp_codes'"):
                superclasses = {superclass_by_code.get(code) for code in ast.literal_eval(row["scp_codes"])}
                case = Case(
                    id=row["ecg_id"],
                    images={"": path.parent / f"{row[record_column]}.hea"},
                    patient=row["patient_id"].removesuffix(".0"),
                    split=_SPLIT_BY_FOLD.get(row["strat_fold"], "train"),
                    columns={name: row[name] for name in ("site", "device", "validated_by") if name in row},
                    classes={name: str(int(name in superclasses)) for name in class_names},
                )
                cases.append(case)
    return cases
