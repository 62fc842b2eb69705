"""Creating a run from a data set."""

import numpy as np
import pytest
from builders import (
    TINY_CONFIG,
    make_block_mask,
    read_csv_rows,
    write_nifti_file,
    write_volume_dataset,
)

import stocot_seg
from stocot_seg import InputError


def test_train_never_reads_test_cases(tmp_path):
    manifest = write_volume_dataset(tmp_path, 2, split=["train", "test"])
    for directory in ("images", "labels"):
        (tmp_path / directory / "case1.nii.gz").write_text("unreadable")
    run = stocot_seg.train(manifest, tmp_path / "run", steps=1, config=TINY_CONFIG)
    assert [row["id"] for row in read_csv_rows(run.manifest)] == ["case0"]


def test_train_rejects_invalid_input_and_leaves_no_directory(tmp_path):
    manifest = write_volume_dataset(tmp_path)
    write_nifti_file(tmp_path / "images" / "case1.nii.gz", np.where(make_block_mask(), np.inf, 0).astype(np.float32))
    with pytest.raises(InputError, match=r"Case case1: .*NaN or infinite"):
        stocot_seg.train(manifest, tmp_path / "run")
    assert not (tmp_path / "run").exists()
