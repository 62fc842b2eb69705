"""Encoding class labels."""

import pytest
from builders import write_manifest_rows

from stocot_seg.datasets.classes import ClassSet
from stocot_seg.datasets.layouts import open_dataset


def test_class_set_merges_spelling_variants(tmp_path):
    cells = [
        "Benign",
        " benign",
        "ST/T change",
        "st/t_change",
        "10",
        "10.0",
        "9",
        "HER2-",
        "HER2",
        "",
        "E.coli",
        "Benign.",
    ]
    cases = open_dataset(
        write_manifest_rows(tmp_path, [{"image": f"{index}.png", "Class": cell} for index, cell in enumerate(cells)])
    ).cases
    labels = ClassSet.from_cases(cases)
    assert labels.names == ("9", "10", "Benign", "E.coli", "HER2", "HER2-", "ST/T change")
    assert labels.encode(cases)[:, 0].tolist() == [2, 2, 6, 6, 1, 1, 0, 5, 4, 7, 3, 2]


@pytest.mark.parametrize(("cells", "expected"), [("x;\n;x", [[1, 0], [0, 1]]), ("1;\nFALSE;1,0", [[1, 2], [0, 1]])])
def test_empty_cell_is_missing_only_if_there_are_explicit_zeros(tmp_path, cells, expected):
    rows = "".join(f"{index}.png;{row}\n" for index, row in enumerate(cells.splitlines()))
    (tmp_path / "set.csv").write_text(f"Findings\n\nImage;Label MI;label_Long QT\n{rows}", encoding="utf-8-sig")
    cases = open_dataset(tmp_path / "set.csv").cases
    labels = ClassSet.from_cases(cases)
    assert (labels.names, labels.encode(cases).tolist()) == (("MI", "Long QT"), expected)
