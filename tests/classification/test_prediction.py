from builders import make_block_mask, make_scan, make_signals, read_csv_rows, write_nifti_file, write_wfdb_record
from scipy.signal import resample

import stocot_seg


def test_predict_labels_signals_of_any_rate_and_length(ecg_manifest, small_config, tmp_path):
    stocot_seg.train(ecg_manifest, tmp_path / "run", method="plain", steps=60, config=small_config)
    write_wfdb_record(tmp_path / "in" / "100hz", make_signals([1, 0]))
    write_wfdb_record(tmp_path / "in" / "500hz", resample(make_signals([1, 0]), 1000), rate=500)
    write_wfdb_record(tmp_path / "in" / "short", make_signals([1, 0], length=60))
    stocot_seg.predict(tmp_path / "run", tmp_path / "in", tmp_path / "predictions")
    rows = read_csv_rows(tmp_path / "predictions" / "predictions.csv")
    assert [(row["label_AF"], row["label_MI"]) for row in rows] == [("1", "0")] * 3


def test_predict_classifies_volumes_of_different_sizes(small_config, tmp_path):
    for index in range(8):
        scan = make_scan(make_block_mask((20, 18, 16 + index)) * (index % 2), index)
        write_nifti_file(tmp_path / "data" / "ab"[index % 2] / f"{index}.nii.gz", scan)
    stocot_seg.train(tmp_path / "data", tmp_path / "run", method="plain", steps=30, config=small_config)
    stocot_seg.predict(tmp_path / "run", tmp_path / "data", tmp_path / "predictions")
    assert stocot_seg.evaluate(tmp_path / "predictions", tmp_path / "data").means["accuracy"] == 1
    assert stocot_seg.audit(tmp_path / "run", tmp_path / "audit").summary["flagged"] == 0
