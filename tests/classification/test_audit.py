import pytest
from builders import read_csv_rows, write_bar_dataset

import stocot_seg


@pytest.mark.parametrize(("method", "folds"), [("stocot", 1), ("co-correcting", 1), ("pencil", 1), ("plain", 2)])
def test_audit_ranks_and_corrects_wrong_labels(small_config, tmp_path, method, folds):
    clean = write_bar_dataset(tmp_path / "clean", 1500, trusted=[1] + [0] * 19)
    noisy = stocot_seg.noise(clean, tmp_path / "noisy", kind="uniform", rate=0.3)
    stocot_seg.train(noisy, tmp_path / "run", method=method, steps=200 // folds, folds=folds, config=small_config)
    audit = stocot_seg.audit(tmp_path / "run", tmp_path / "audit")
    wrong_ids = {row["id"] for row in read_csv_rows(noisy.with_name("answers.csv")) if row["fault"] != "none"}
    assert len({row["id"] for row in audit.cases[: len(wrong_ids)]} & wrong_ids) > 0.9 * len(wrong_ids)
    assert 0.1 < audit.summary["estimated_noise_rate"] < 0.33  # biased low on small data sets
    assert not any(row["flagged"] for row in audit.cases if row["trusted"])
    assert stocot_seg.evaluate(tmp_path / "audit", clean).means["label_accuracy"] > 0.93
