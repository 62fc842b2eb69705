import json

import numpy as np
import pytest
from builders import (
    make_bar_images,
    make_signals,
    read_csv_rows,
    write_manifest_rows,
    write_raster_file,
    write_wfdb_record,
)

import stocot_seg


@pytest.fixture(params=["images", "signals"])
def audit(request, tmp_path):
    """The audit, in tmp_path/audit, of 40 cases by another model's probabilities. The first four labels are wrong."""
    case_ids, class_names = ["<b>x</b>", "=1+1", "../x", *map(str, range(37))], ["<i>no</i>", "yes"]
    cases, probabilities = [], []
    for index, (case_id, true_label) in enumerate(zip(case_ids, np.arange(40) % 2, strict=True)):
        if request.param == "images":
            path = write_raster_file(tmp_path / f"{index}.png", make_bar_images([true_label], index)[0])
        else:
            path = write_wfdb_record(tmp_path / f"r{index}", make_signals([true_label] * 12, index, 1000))
        cases.append({"id": case_id, "image": path, "label": class_names[true_label ^ (index < 4)]})
        probabilities.append({"id": case_id, "p_yes": 0.001 + 0.998 * true_label})
    probabilities_path = write_manifest_rows(tmp_path, probabilities, "probabilities.csv")
    return stocot_seg.audit(write_manifest_rows(tmp_path, cases), tmp_path / "audit", probabilities=probabilities_path)


def test_apply_changes_accepted_labels_and_trusts_reviewed_cases(audit, tmp_path):
    assert {row["id"] for row in audit.cases if row["flagged"]} == {"<b>x</b>", "=1+1", "../x", "0"}
    assert "<i>" not in (tmp_path / "audit" / "report.html").read_text()
    decisions = {"format": 1, "audit": audit.summary["audit"], "decisions": {"=1+1": "accept", "../x": "reject"}}
    (tmp_path / "decisions.json").write_text(json.dumps(decisions))
    rows = read_csv_rows(stocot_seg.apply(tmp_path / "audit", tmp_path / "decisions.json", tmp_path / "reviewed"))
    assert [(row["label"], row["trusted"]) for row in rows[:3]] == [("yes", ""), ("yes", "1"), ("yes", "1")]
    assert rows[1]["id"] == "'=1+1"


@pytest.mark.slow
def test_review_page_saves_label_decisions(audit, page, tmp_path):
    page.goto((tmp_path / "audit" / "report.html").as_uri())
    page.wait_for_selector("#labels .changed")
    assert "<i>no</i>" in page.inner_text("#labels")
    initial_screenshot = page.locator("canvas").screenshot()
    page.keyboard.press("+")
    assert page.locator("canvas").screenshot() != initial_screenshot
    page.keyboard.press("r")
    page.keyboard.press("a")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "decisions.json")
    stocot_seg.apply(tmp_path / "audit", tmp_path / "decisions.json", tmp_path / "reviewed")
    changes = read_csv_rows(tmp_path / "reviewed" / "changes.csv")
    assert [row["id"].lstrip("'") for row in changes if row["given"] != row["now"]] == [audit.cases[1]["id"]]
