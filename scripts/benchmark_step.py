"""Time per step of a whole default run, against the same two networks in a MONAI loop.

    python scripts/benchmark_step.py [DATASET ...]

The run includes its scoring passes, log and figures. It trains in the precision that the toolkit selects, and the
MONAI loop in float32; the output names both. The two are interleaved, fifty times a run, so that a change in the
machine's speed affects both.
"""

import itertools
import math
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from harness import describe_machine, get_data_directory, measure_seconds, print_table
from monai import transforms
from monai.data import CacheDataset, DataLoader
from monai.losses import DiceCELoss
from torch.utils.flop_counter import FlopCounterMode

import stocot_seg
from stocot_seg.core.settings import Settings
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.segmentation.networks import create_unet
from stocot_seg.training.devices import Compute
from stocot_seg.training.loop import Step

WARM_UP_STEPS, TIMED_STEPS = 2, 7
"""Of the MONAI loop, in each measurement."""


class StepTimes(NamedTuple):
    """Milliseconds per step.

    Attributes:
        monai: Of the MONAI loop.
        median: Of the toolkit once selection has begun, which excludes scoring passes.
        mean: Of the toolkit over the whole run.
    """

    monai: float
    median: float
    mean: float


@cache
def run_monai_loop(manifest: Path, settings: Settings) -> Iterator[float]:
    """Train in float32 with CacheDataset and DataLoader, and the same patches, batch and kinds of augmentation.

    Yields:
        The clock time after each step. The generator is cached, so a later call continues the same loop.
    """
    plan, augmentation, keys = settings.plan, settings.augmentation, ["image", "label"]
    angles = [math.radians(augmentation.rotation_degrees)] * (1 if plan.dimensions == 2 else 3)
    pipeline = [
        transforms.LoadImaged(keys, ensure_channel_first=True),
        transforms.NormalizeIntensityd("image"),
        transforms.SpatialPadd(keys, plan.patch),
        transforms.FgBgToIndicesd("label"),
        transforms.RandCropByPosNegLabeld(
            keys, "label", plan.patch, 2, 1, fg_indices_key="label_fg_indices", bg_indices_key="label_bg_indices"
        ),
        transforms.SelectItemsd(keys),
        transforms.RandAffined(
            keys,
            plan.patch,
            augmentation.affine_share,
            angles,
            scale_range=[augmentation.zoom] * plan.dimensions,
            mode=["bilinear", "nearest"],
            padding_mode="zeros",
            cache_grid=True,
        ),
        transforms.RandScaleIntensityd("image", augmentation.intensity, prob=1),
        transforms.RandShiftIntensityd("image", augmentation.intensity, prob=1),
    ]
    files = [{"image": case.images[""], "label": case.labels[""]} for case in open_dataset(manifest).cases]
    dataset = CacheDataset(files, transforms.Compose(pipeline), progress=False)
    loader = DataLoader(dataset, batch_size=plan.batch, shuffle=True, drop_last=True)
    networks = [create_unet(plan, 1, 3) for _ in range(2)]
    optimisers = [torch.optim.AdamW(network.parameters(), 1e-3) for network in networks]
    compute_loss = DiceCELoss(include_background=False, to_onehot_y=True, softmax=True, batch=True)
    for batch in itertools.chain.from_iterable(itertools.repeat(loader)):
        for network, optimiser in zip(networks, optimisers, strict=True):
            optimiser.zero_grad()
            compute_loss(network(batch["image"].as_tensor()), batch["label"].as_tensor()).backward()
            optimiser.step()
        yield time.perf_counter()


def measure_monai_step(manifest: Path, settings: Settings) -> float:
    """Continue the MONAI loop, and return its median step in seconds."""
    timestamps = itertools.islice(run_monai_loop(manifest, settings), WARM_UP_STEPS - 1, WARM_UP_STEPS + TIMED_STEPS)
    return float(np.median(np.diff(list(timestamps))))


def measure_step_times(manifest: Path, measure_baseline: Callable[[], float]) -> StepTimes:
    """Train with default settings, and call `measure_baseline` after each row of the log."""
    baseline_seconds, step_seconds, median_ratios = [], [], []
    step_start_time, interval_start_index = 0.0, 0

    def record_step(step: Step) -> None:
        nonlocal step_start_time, interval_start_index
        if step_start_time:
            step_seconds.append(time.perf_counter() - step_start_time)
        if step.row:
            baseline_seconds.append(measure_baseline())
            if step.outcome.kept:
                median_ratios.append(np.median(step_seconds[interval_start_index:]) / baseline_seconds[-1])
            interval_start_index = len(step_seconds)
        step_start_time = time.perf_counter()

    with TemporaryDirectory() as run_directory:
        stocot_seg.train(manifest, run_directory, callbacks=[record_step])
    baseline_ms = 1000 * np.mean(baseline_seconds)
    return StepTimes(baseline_ms, baseline_ms * np.mean(median_ratios), 1000 * np.mean(step_seconds))


def count_step_flops(settings: Settings) -> int:
    """Count the operations of both networks' convolutions in one step, forward and backward."""
    plan = settings.plan
    with FlopCounterMode(display=False) as counter:
        create_unet(plan, 1, 3)(torch.zeros(plan.batch, 1, *plan.patch)).sum().backward()
    return 2 * counter.get_total_flops()


def measure_matrix_rate() -> float:
    """Return the CPU's FLOP/s in matrix multiplication, in the precision of training."""
    matrix = torch.randn(2048, 2048).to(Compute.select("cpu").dtype)
    return 2 * len(matrix) ** 3 / measure_seconds(lambda: matrix @ matrix, 20)


def benchmark_dataset(name: str, baseline_executor: Executor) -> None:
    manifest = get_data_directory() / name / "train-mixed.csv"
    settings, initial_matrix_rate = stocot_seg.check(manifest).settings, measure_matrix_rate()

    def measure_baseline() -> float:
        return baseline_executor.submit(measure_monai_step, manifest, settings).result()

    measure_baseline()  # fills the MONAI loop's cache
    times = measure_step_times(manifest, measure_baseline)
    matrix_rate = max(initial_matrix_rate, measure_matrix_rate())
    utilisation = 1000 * count_step_flops(settings) / times.median / matrix_rate
    precision = str(Compute.select(settings.device, settings.precision).dtype).removeprefix("torch.")
    columns = {
        "set": name,
        "batch": f"{settings.plan.batch} × {'×'.join(map(str, settings.plan.patch))}",
        "MONAI loop in float32, ms": f"{times.monai:.1f}",
        f"median step in {precision}, ms": f"{times.median:.1f} ({times.monai / times.median:.2f}×)",
        f"whole run in {precision}, ms": f"{times.mean:.1f} ({times.monai / times.mean:.2f}×)",
        "of the matrix rate": f"{utilisation:.0%} of {matrix_rate / 1e9:.0f} GFLOP/s",
    }
    print_table(list(columns), [list(columns.values())])


def main() -> None:
    print(describe_machine())
    # A separate process, so that neither side inherits the other's threads or allocator settings.
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        for name in sys.argv[1:] or ("cardiac", "hippocampus"):
            benchmark_dataset(name, executor)


if __name__ == "__main__":
    main()
