"""Send SIGKILL to twenty runs at different times, and resume each. Runs are forked, so that imports happen once.

Usage: kill_runs.py MANIFEST OUTPUT_DIRECTORY
"""

import os
import random
import signal
import sys
import time
from pathlib import Path

import monai.networks.nets  # noqa: F401
import torch._dynamo  # noqa: F401

from stocot_seg import train
from stocot_seg.training import interruptions

RUN_COUNT = 20
CONFIG = {"plan": {"widths": [4, 4, 4], "batch": 2}, "seed": 1}

manifest, output_directory = map(Path, sys.argv[1:])
interruptions.CHECKPOINT_INTERVAL_SECONDS = -1  # save after every step, so that many signals arrive during a save


def fork_run(name, *, kill_after_seconds=None):
    """Start or resume the run `name` in a child process, and return whether that exited with status 0."""
    if not (child_pid := os.fork()):
        train(manifest, output_directory / name, steps=12, config=CONFIG, resume=True)
        os._exit(0)
    if kill_after_seconds is not None:
        time.sleep(kill_after_seconds)
        os.kill(child_pid, signal.SIGKILL)
    return os.waitpid(child_pid, 0)[1] == 0


start_time = time.monotonic()
assert fork_run("uninterrupted")
run_seconds, rng = time.monotonic() - start_time, random.Random(0)
for index in range(RUN_COUNT):
    fork_run(f"killed-{index}", kill_after_seconds=run_seconds * ((index + rng.random()) / RUN_COUNT) ** 1.5)
    assert fork_run(f"killed-{index}")
