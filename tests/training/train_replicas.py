"""Train several runs in each of two processes under torchrun, and save each process's final states.

Usage: train_replicas.py MASK_MANIFEST CLASS_MANIFEST OUTPUT_DIRECTORY
"""

import contextlib
import os
import signal
import sys
from pathlib import Path
from unittest.mock import patch

from safetensors.torch import save_file

import stocot_seg
from stocot_seg.training.checkpoints import collect_state
from stocot_seg.training.loop import run_training

RANK = int(os.environ["RANK"])
FAST_CONFIG = {"optimiser": {"learning_rate": 0.02}}

masks, classes, output_directory = map(Path, sys.argv[1:])


def train_run(name, manifest, *, sigterm_step=None, **options):
    """Train the run `name` and save this process's state. Rank 1 receives SIGTERM after `sigterm_step`."""

    def send_sigterm(step):
        if RANK == 1 and step.training.step == sigterm_step:
            signal.raise_signal(signal.SIGTERM)

    def train_and_save_state(training, callbacks):
        run_training(training, [send_sigterm, *callbacks])
        state = {key: tensor.contiguous().clone() for key, tensor in collect_state(training).items()}
        save_file(state, output_directory / f"{name}-{RANK}.safetensors")

    with patch("stocot_seg.tasks.training.run_training", train_and_save_state):
        stocot_seg.train(manifest, output_directory / name, **options)


def select_all_or_fail(confidence, is_labelled, eta, selection, rng):
    """Keep all labels, except that rank 1 fails a fifth of its selections."""
    return None if RANK == 1 and rng.random() < 0.2 else is_labelled


config = FAST_CONFIG | {"plan": {"widths": [8, 8, 8], "batch": 4}, "review": {"at": [0.9]}}
train_run("stocot", masks, steps=130, config=config)

with patch("stocot_seg.methods.stocot_paper.select_with_retries", select_all_or_fail):
    config = {"plan": {"widths": [4, 4, 4], "batch": 2}}
    train_run("stocot-paper", masks, method="stocot-paper", steps=30, config=config)

options = {"method": "co-correcting", "steps": 60, "config": FAST_CONFIG | {"plan": {"widths": [8, 16]}}}
train_run("co-correcting", classes, **options)
with contextlib.suppress(KeyboardInterrupt):
    train_run("resumed", classes, **options, sigterm_step=25)
    sys.exit(f"SIGTERM in rank 1 did not stop rank {RANK}.")
train_run("resumed", classes, **options, resume=True)

try:
    train_run("invalid", output_directory / "missing.csv")
except stocot_seg.InputError as error:
    (output_directory / f"error-{RANK}.txt").write_text(str(error))
