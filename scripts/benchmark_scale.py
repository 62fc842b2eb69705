"""Memory and time at the size of real studies, on generated data.

    python scripts/benchmark_scale.py [report] [curriculum] [ct] [repair] [training] [review]

'training' needs about 50 GB of temporary disk space. 'review' measures a scoring pass.
"""

import json
import shutil
import sys
import time
import tracemalloc
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory

import numpy as np
from harness import describe_machine, measure_command, measure_seconds, print_table, write_ct

import stocot_seg
from stocot_seg import Evidence
from stocot_seg.core.morphology import dilate_mask
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.manifest import write_manifest
from stocot_seg.io.formats import read_volume
from stocot_seg.methods.curriculum import assign_levels
from stocot_seg.training.loop import Step

CT_SHAPE, LABEL_COUNT, TRAINING_STEPS = (512, 512, 300), 15, 250
REPORT_CASE_COUNT, TRAINING_CASE_COUNTS = 2000, (20, 200)
FEATURE_SHAPE = (100_000, 1024)


def write_repeated_manifest(directory: Path, scans: list[tuple[Path, Path]], case_count: int) -> Path:
    """Write a manifest that cycles through `scans`. Each row is read, preprocessed and cached separately."""
    pairs = (scans[index % len(scans)] for index in range(case_count))
    cases = [Case(str(index), {"": image}, {"": mask}) for index, (image, mask) in enumerate(pairs)]
    write_manifest(directory / "cases.csv", cases)
    return directory / "cases.csv"


def write_ct_dataset(directory: Path, case_count: int) -> Path:
    scans = [write_ct(directory, str(index), CT_SHAPE, LABEL_COUNT, seed=index) for index in range(4)]
    return write_repeated_manifest(directory, scans, case_count)


def benchmark_report(directory: Path) -> None:
    """Audit many volumes, a fifth of them faulty, and open the review page. The manifest repeats twenty scans."""
    from playwright.sync_api import sync_playwright

    scans = [write_ct(directory, str(index), (96, 96, 24), label_count=2, seed=index) for index in range(20)]
    probability_directory, audit_directory = directory / "probabilities", directory / "audit"
    probability_directory.mkdir()
    for index, (_, mask_path) in enumerate(scans):
        predicted = np.roll(read_volume(mask_path).array[0], 6 * (index % 5 == 0), axis=0)
        np.save(directory / f"{index}.npy", np.stack([predicted == label for label in range(3)]).astype(np.float16))
    for index in range(REPORT_CASE_COUNT):
        (probability_directory / f"{index}.npy").symlink_to(directory / f"{index % len(scans)}.npy")
    manifest = write_repeated_manifest(directory, scans, REPORT_CASE_COUNT)
    cost = measure_command("audit", manifest, "--probabilities", probability_directory, "--out", audit_directory)
    flagged_count = json.loads((audit_directory / "audit.json").read_text())["flagged"]
    report_path = audit_directory / "report.html"
    with sync_playwright() as driver, driver.chromium.launch(executable_path=shutil.which("chromium")) as browser:

        def load_report() -> None:
            page = browser.new_page()
            page.goto(report_path.as_uri())
            page.wait_for_selector("#number:not(:empty)")

        row = [flagged_count, cost.seconds, report_path.stat().st_size / 1e6, measure_seconds(load_report)]
    print_table([f"flagged of {REPORT_CASE_COUNT:,}", "audit, s", "page, MB", "opens in, s"], [row])


def benchmark_curriculum(directory: Path) -> None:
    features = np.random.default_rng(0).standard_normal(FEATURE_SHAPE, np.float32)
    case_count, feature_count = features.shape
    tracemalloc.start()
    start_time = time.perf_counter()
    assign_levels(features, np.arange(case_count)[:, None] % 2)
    row = [time.perf_counter() - start_time, (features.nbytes + tracemalloc.get_traced_memory()[1]) // 2**20]
    tracemalloc.stop()
    print_table([f"curriculum on {case_count:,} × {feature_count:,} features, s", "MB, with the features"], [row])


def benchmark_ct(directory: Path) -> None:
    """Predict, audit and evaluate one whole CT."""
    from baselines import evaluate_with_monai

    data, run, masks = directory / "data", directory / "run", directory / "masks"
    _, reference = write_ct(data, "ct", CT_SHAPE, LABEL_COUNT, seed=0)
    stocot_seg.train(data, run, steps=TRAINING_STEPS, config={"review": {"at": []}})
    rows = [
        ["predict", *measure_command("predict", run, data, "--out", masks)],
        ["audit", *measure_command("audit", run, "--out", directory / "audit")],
        ["evaluate", *measure_command("evaluate", masks, data)],
    ]
    print_table([f"{'×'.join(map(str, CT_SHAPE))}, {LABEL_COUNT} labels", "s", "MB"], rows)
    baseline_seconds = measure_seconds(lambda: evaluate_with_monai(masks / "ct.nii", reference, LABEL_COUNT + 1), 1)
    print(f"MONAI's metrics: {baseline_seconds:.1f} s")


def benchmark_repair(directory: Path) -> None:
    """Correct the most expensive fault: a structure that fills a quarter of a CT is dilated by three voxels."""
    axes = np.ogrid[tuple(slice(-1, 1, size * 1j) for size in reversed(CT_SHAPE))]
    z_squared, y_squared, x_squared = (axis.astype(np.float32) ** 2 for axis in axes)
    true_mask = z_squared / 0.9 + y_squared / 0.36 + x_squared / 0.64 < 1
    dilated_mask = dilate_mask(true_mask, range(3), 3).astype(np.uint8)
    small_mask = true_mask[::10, ::10, ::10].astype(np.uint8)
    cases = [Evidence.of(dilated_mask, np.stack([~true_mask, true_mask]))]
    cases += [Evidence.of(small_mask, np.stack([1 - small_mask, small_mask])) for _ in range(20)]
    tracemalloc.start()
    start_time = time.perf_counter()
    fault_kind = next(stocot_seg.audit_cases(cases)).repair.findings[0].kind
    row = [fault_kind, time.perf_counter() - start_time, tracemalloc.get_traced_memory()[1] // 2**20]
    tracemalloc.stop()
    print_table(["repair of a large structure", "s", "MB of arrays"], [row])


def benchmark_training(directory: Path) -> None:
    rows: list[list[object]] = []
    for case_count in TRAINING_CASE_COUNTS:
        manifest, run = write_ct_dataset(directory, case_count), directory / f"run{case_count}"
        rows.append([case_count, *measure_command("train", manifest, "--steps", 50, "--out", run)])
    print_table(["50 steps, number of CTs", "s", "MB"], rows)


def benchmark_scoring_pass(directory: Path) -> None:
    """Force a scoring pass after a short run, long before one is due. A third of the masks are shifted."""

    def measure_after_last_step(step: Step) -> None:
        if step.training.progress == 1:
            data, learners = step.training.data, step.training.learners
            seconds = measure_seconds(lambda: data.run_scoring_pass(learners, caution=0, correct=True), 1)
            print_table(["scoring pass over 6 CTs, s", "MB"], [[seconds, getrusage(RUSAGE_SELF).ru_maxrss // 1024]])

    noisy = stocot_seg.noise(write_ct_dataset(directory, 6), directory / "noisy", kind="shift", rate=1 / 3)
    stocot_seg.train(noisy, directory / "run", steps=TRAINING_STEPS, callbacks=[measure_after_last_step])


BENCHMARKS = {
    "report": benchmark_report,
    "curriculum": benchmark_curriculum,
    "ct": benchmark_ct,
    "repair": benchmark_repair,
    "training": benchmark_training,
    "review": benchmark_scoring_pass,
}


def main() -> None:
    print(describe_machine())
    for name in sys.argv[1:] or BENCHMARKS:
        with TemporaryDirectory() as directory:
            BENCHMARKS[name](Path(directory))


if __name__ == "__main__":
    main()
