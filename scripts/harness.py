"""Timing, reporting and data generation for the benchmarks."""

import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stocot_seg.io.tables import format_markdown_table

_RUN_CLI_AND_PRINT_MEMORY = (
    "import atexit, runpy; atexit.register(lambda: print(open('/proc/self/status').read())); "
    "runpy.run_module('stocot_seg')"
)


class Cost(NamedTuple):
    seconds: float
    peak_mb: int


def get_data_directory() -> Path:
    if "STOCOT_DATA" not in os.environ:
        sys.exit("Set STOCOT_DATA to the directory of benchmark data; docs/benchmarks.md describes it.")
    return Path(os.environ["STOCOT_DATA"]).resolve()


def describe_machine() -> str:
    import torch

    cpu = torch.cpu.get_capabilities()
    support = "with" if cpu.get("avx512_bf16") or cpu.get("amx_bf16") else "without"
    return f"{cpu['cpu_name']}, {os.cpu_count()} cores, {support} bfloat16 instructions; torch {torch.__version__}"


def measure_command(*arguments: object) -> Cost:
    """Run `stocot` in a subprocess, and return its wall time and peak resident memory (Linux only)."""
    start_time = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", _RUN_CLI_AND_PRINT_MEMORY, *map(str, arguments)], text=True)
    return Cost(time.perf_counter() - start_time, int(output.rpartition("VmHWM:")[2].split()[0]) // 1024)


def measure_seconds(function: Callable[[], object], repeat_count: int = 3) -> float:
    """Return the minimum wall time of `repeat_count` calls."""
    return min(timeit.repeat(function, number=1, repeat=repeat_count))


def print_table(header: list[str], rows: list[list[object]]) -> None:
    print("\n" + format_markdown_table([dict(zip(header, row, strict=True)) for row in rows]), flush=True)


def write_ct(directory: Path, name: str, shape: tuple[int, int, int], label_count: int, seed: int) -> tuple[Path, Path]:
    """Write an uncompressed CT of a body with ellipsoids of different densities, and its mask; return both paths."""
    import nibabel as nib

    rng, anatomy_rng = np.random.default_rng(seed), np.random.default_rng(0)
    x, y, z = (np.linspace(-1, 1, size, dtype=np.float32) for size in shape)
    mask = np.zeros(shape, np.uint8, order="F")
    for label in range(1, label_count + 1):
        centres = anatomy_rng.uniform(-0.5, 0.5, 3) + rng.normal(0, 0.02, 3)
        radii = anatomy_rng.uniform(0.08, 0.25, 3)
        x_squared, y_squared, z_squared = (
            ((axis - centre) / radius).astype(np.float32) ** 2
            for axis, centre, radius in zip((x, y, z), centres, radii, strict=True)
        )
        mask[x_squared[:, None, None] + y_squared[:, None] + z_squared < 1] = label
    image = np.linspace(0, 400, label_count + 1).astype(np.int16)[mask] + rng.integers(-20, 20, shape, np.int16)
    image[np.hypot(x[:, None], y) > 0.95] = -1000
    paths = directory / "images" / f"{name}.nii", directory / "labels" / f"{name}.nii"
    for path, array in zip(paths, (image, mask), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        nib.save(nib.Nifti1Image(array, np.diag([0.8, 0.8, 1, 1])), path)
    return paths
