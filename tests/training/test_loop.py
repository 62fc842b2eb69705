"""The training loop's budget, seed and divergence check."""

import pytest
import torch
from builders import TINY_CONFIG, read_csv_rows, read_weights

import stocot_seg
from stocot_seg import InputError


def test_train_is_reproducible_from_seed_and_step_count(phantoms, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        stocot_seg.train(phantoms, tmp_path / name, method="stocot-paper", steps=8, seed=seed, config=TINY_CONFIG)
    assert torch.equal(read_weights(tmp_path / "a"), read_weights(tmp_path / "b"))
    assert not torch.equal(read_weights(tmp_path / "a"), read_weights(tmp_path / "c"))


def test_train_stops_after_budget_in_minutes(phantoms, tmp_path):
    stocot_seg.train(phantoms, tmp_path / "run", minutes=0.01, config=TINY_CONFIG)
    seconds = [float(row["seconds"]) for row in read_csv_rows(tmp_path / "run" / "log.csv")]
    assert max(seconds[:-1], default=0) < 0.6 <= seconds[-1]


def test_train_does_not_save_diverged_model(phantoms, tmp_path):
    with pytest.raises(InputError, match=r"Lower 'optimiser\.learning_rate'"):
        stocot_seg.train(
            phantoms,
            tmp_path / "run",
            method="plain",
            steps=9,
            config=TINY_CONFIG | {"optimiser": {"learning_rate": 1e30}},
        )
    assert not list((tmp_path / "run").glob("*.safetensors"))
