"""`train` on masks, end to end."""

import numpy as np
import pytest
from builders import (
    TINY_CONFIG,
    make_block_mask,
    read_csv_rows,
    write_volume_dataset,
)
from PIL import Image

import stocot_seg
from stocot_seg import InputError
from stocot_seg.segmentation.methods import METHODS


def test_train_learns_phantoms_in_short_run(phantoms, phantom_run, tmp_path):
    stocot_seg.predict(phantom_run, phantoms, tmp_path / "pred", split="test")
    assert stocot_seg.evaluate(tmp_path / "pred", phantoms, split="test").dice > 0.6


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(20, 18, 1), (20, 18, 16)], ids=["2D", "3D"])
def test_train_writes_log_and_figures(tmp_path, method, shape):
    manifest = write_volume_dataset(tmp_path, 4, make_block_mask(shape), patient="aabc")
    stocot_seg.train(manifest, tmp_path / "run", method=method, steps=6, config=TINY_CONFIG | {"validation_share": 0.3})
    log = read_csv_rows(tmp_path / "run" / "log.csv")
    assert {"loss", "rejected_background", "rejected_1", "rejected_2"} <= log[0].keys()
    assert (log[-1]["step"], 0 <= float(log[-1]["validation_dice_against_noisy_masks"]) <= 1) == ("6", True)
    for name in ("curves.png", "selection/step-000006.png"):
        with Image.open(tmp_path / "run" / name) as figure:
            assert np.std(figure) > 10


def test_train_keeps_user_files_in_cache_directory(phantoms, tmp_path):
    run = stocot_seg.train(phantoms, tmp_path / "run", steps=1, config=TINY_CONFIG)
    run.cache.mkdir()
    for name in ("notes.npy", f"{64 * 'a'}-0.npy"):
        (run.cache / name).touch()
    stocot_seg.train(phantoms, run.folder, resume=True)
    assert [path.name for path in run.cache.iterdir()] == ["notes.npy"]


def test_commands_reject_non_empty_output_directory(phantoms, phantom_run, tmp_path):
    (tmp_path / "existing.txt").write_text("user data")
    labels = phantoms.parent / "labels"
    for call in (
        lambda: stocot_seg.train(phantoms, tmp_path, steps=1),
        lambda: stocot_seg.train(phantoms, tmp_path, steps=1, resume=True),
        lambda: stocot_seg.predict(phantom_run, phantoms, tmp_path),
        lambda: stocot_seg.evaluate(labels, phantoms, tmp_path),
        lambda: stocot_seg.audit(phantom_run, tmp_path),
        lambda: stocot_seg.convert(phantoms, tmp_path),
        lambda: stocot_seg.noise(phantoms, tmp_path, kind="mix", rate=0.5),
        lambda: stocot_seg.demo(tmp_path),
        lambda: stocot_seg.convert(phantoms, tmp_path / "existing.txt"),
    ):
        with pytest.raises(InputError, match="already exists"):
            call()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["user data"]
