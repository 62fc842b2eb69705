"""What `compare` measures and draws for masks."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from stocot_seg.core.geometry import get_bounding_box, get_upright_orientation
from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.scans import read_labelled_scan
from stocot_seg.datasets.traversal import map_cases
from stocot_seg.io.output import write_atomically
from stocot_seg.report.figures import draw_selection
from stocot_seg.segmentation.prediction_files import PredictionDirectory
from stocot_seg.segmentation.scores import score_predictions
from stocot_seg.tasks.scores import MetricOptions

_MAX_CASES_SHOWN = 5


def measure_label_errors(cases: Sequence[Case], truth: Sequence[Case], options: ReadOptions) -> list[float]:
    """Return 1 for each case whose mask differs from that of its `truth`, and 0 for the others."""
    true_cases = {case.id: case for case in truth}

    def compare_masks(case: Case) -> float:
        if case.labels == true_cases[case.id].labels:
            return 0
        given, expected = (read_labelled_scan(item, options)[1].values for item in (case, true_cases[case.id]))
        return float(not np.array_equal(given, expected))

    return [error for _, error in map_cases(cases, compare_masks)]


def score_corrections(audit: Path, truth: Dataset) -> dict[str, float | None]:
    """Return the Dice of the corrected masks in the `audit` directory."""
    return {"corrected_dice": score_predictions(audit / "corrected", truth, MetricOptions()).dice}


def get_paired_scores(row: Mapping[str, Any]) -> dict[str, float]:
    """Return Dice, HD95 and ASSD, each for the row's label and towards the mean over labels."""
    metrics = [metric for metric in ("dice", "hd95", "assd") if math.isfinite(row.get(metric, math.nan))]
    return {f"{metric}/{label}": row[metric] for metric in metrics for label in ("", row["label"])}


def draw_comparison(trials: Mapping[str, Path], test: Dataset, out: Path, device: str) -> None:
    """Write `predictions.png`: of evenly spaced test cases, the slice with the most labelled voxels."""
    directories = {name: PredictionDirectory(path / "predictions", test) for name, path in trials.items()}
    first = next(iter(directories.values()))
    labels, images = first.collect_labels(), []
    panels: dict[str, list[np.ndarray]] = {name: [] for name in ("reference", *directories)}
    for case in [case for case in first.cases if case.images][:: math.ceil(len(first.cases) / _MAX_CASES_SHOWN)]:
        scan, reference = read_labelled_scan(case, test.options)
        to_upright, frame = get_upright_orientation(scan.grid).apply, reference.labelled_frames[0]
        masks = [reference, *(directory.read_pair(case).prediction for directory in directories.values())]
        label_maps = [to_upright(labels.encode(mask)[frame]) for mask in masks]
        slice_index = int(np.count_nonzero(label_maps[0], axis=(1, 2)).argmax())
        foreground = label_maps[0][slice_index] != 0
        box = get_bounding_box(foreground if foreground.any() else ~foreground, max(foreground.shape) // 12)
        images.append(to_upright(scan.array[frame])[:, slice_index][:, *box].astype(np.float32))
        for column, label_map in zip(panels.values(), label_maps, strict=True):
            column.append(label_map[slice_index][box])
    with write_atomically(out / "predictions.png") as path:
        draw_selection(path, images, panels, {}, labels)
