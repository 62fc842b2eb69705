"""The review page, in a browser."""

import pytest
from audit_builders import write_audit_dataset
from builders import read_csv_rows

import stocot_seg


@pytest.mark.slow
def test_page_saves_keyboard_decisions_that_apply_accepts(page, tmp_path):
    directory = tmp_path / "audit"
    audit = stocot_seg.audit(write_audit_dataset(tmp_path), directory, probabilities=tmp_path / "scores")
    ranked_ids = [row["id"] for row in audit.cases]
    page.goto((directory / "report.html").as_uri())
    page.wait_for_selector("#number:not(:empty)")
    slice_number, screenshot = int(page.inner_text("#number")), page.locator("canvas").first.screenshot()
    page.keyboard.press("ArrowRight")
    assert abs(int(page.inner_text("#number")) - slice_number) == 1
    assert page.locator("canvas").first.screenshot() != screenshot
    for case_id, key in zip(ranked_ids, "ars", strict=False):  # Accept, reject, skip.
        assert page.inner_text("#title") == case_id
        page.keyboard.press(key)
    page.reload()
    assert page.inner_text("#decision-count") == "2 of 12 decided"
    page.select_option("#kind", "shifted")
    assert page.locator("#cases li:visible span:first-child").all_inner_texts() == ["=1+1"]
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "decisions.json")
    stocot_seg.apply(directory, tmp_path / "decisions.json", tmp_path / "new")
    changes = read_csv_rows(tmp_path / "new" / "changes.csv")
    assert [row["id"].lstrip("'") for row in changes if row["changed_voxels"] != "0"] == ranked_ids[:1]
