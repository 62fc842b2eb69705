"""`evaluate` for masks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from stocot_seg.core.arrays import IGNORE_INDEX
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.labels import LabelSet
from stocot_seg.datasets.traversal import map_cases, report_progress
from stocot_seg.io.tables import Row
from stocot_seg.metrics.bootstrap import bootstrap_mean
from stocot_seg.metrics.cardiac import compute_cardiac_function
from stocot_seg.metrics.distances import surface_distances
from stocot_seg.metrics.overlap import METRICS, DistanceFunction, score_label
from stocot_seg.segmentation.prediction_files import MaskPair, PredictionDirectory
from stocot_seg.tasks.scores import MetricOptions, Scores, format_estimate, format_number

_HD95_DEFINITIONS = {
    "larger": "the larger of the two directions' 95th percentiles, as in MONAI",
    "pooled": "the 95th percentile of both directions pooled, as in MedPy",
}


def score_predictions(predictions: Path, reference: Dataset, options: MetricOptions) -> Scores:
    """Score a directory of masks against `reference`, per case and label on each scan's own grid."""
    directory, definition = PredictionDirectory(predictions, reference), _HD95_DEFINITIONS[options.hd95]
    cases, labels = directory.cases, directory.collect_labels()
    results = map_cases(cases, lambda case: list(_score_case(case, directory.read_pair(case), labels, options)))
    scored = [(case, row) for case, rows in report_progress(results, len(cases), options.progress) for row in rows]
    unit = " and ".join(sorted({row["unit"] for _, row in scored}))
    mean, by_label = _summarise_rows(scored, labels.names[1:])
    summary = {"format": 1, "cases": len(cases), "unit": unit, "hd95_definition": f"{options.hd95}: {definition}"}
    volumes = compute_cardiac_function((case.patient, case.columns.get("phase", ""), row) for case, row in scored)
    table = [_format_row(name, row) for name, row in (*by_label.items(), ("mean", mean))]
    return Scores(
        [row for _, row in scored],
        summary | {"surface_tolerance": options.tolerance_mm, "mean": mean, "labels": by_label},
        {"volumes.csv": volumes} if volumes else {},
        [table, f"{len(cases)} cases. Distances in {unit}. HD95 is {definition}."],
        ["id", "label", "dice", "hd", "hd95", "assd", *METRICS],
    )


def _score_case(case: Case, pair: MaskPair, labels: LabelSet, options: MetricOptions) -> Iterator[Row]:
    """Score only what was annotated: labelled frames, labels that were looked for, and voxels that are not ignored."""
    grid, drawn_as = pair.grid, labels.get_drawn_as(case, pair.reference)
    compute_distances: DistanceFunction = partial(
        surface_distances, spacing_mm=grid.affine[:3, :3], hd95=options.hd95, tolerance_mm=options.tolerance_mm
    )
    if options.medpy:
        from stocot_seg.metrics.medpy_distances import compute_medpy_distances

        compute_distances = partial(compute_medpy_distances, spacing_mm=grid.spacing_mm)
    predicted, expected = labels.encode(pair.prediction), labels.encode(pair.reference)
    is_annotated = drawn_as == np.arange(len(labels))
    for index in np.flatnonzero(~is_annotated).tolist():
        predicted[predicted == index] = drawn_as[index]
    if labels.ignore_label is not None:
        predicted[expected == IGNORE_INDEX] = 0
    unit, voxel_ml = ("mm", grid.voxel_ml) if grid.is_physical else ("pixel", np.nan)
    for frame in pair.reference.labelled_frames:
        for index in np.flatnonzero(is_annotated)[1:].tolist():
            row = {"id": case.id, "label": labels.names[index]} | ({"frame": frame + 1} if len(expected) > 1 else {})
            scores = score_label(predicted[frame] == index, expected[frame] == index, compute_distances, voxel_ml)
            yield row | scores | {"unit": unit, "hd95_definition": options.hd95}


def _summarise_rows(scored: Sequence[tuple[Case, Row]], names: list[str]) -> tuple[Row, dict[str, Row]]:
    """Return each metric's estimate and the counts by status: over all labels, and by label name."""
    patients = {(case.id, row.get("frame")): case.group for case, row in scored}
    image_indices = {image: index for index, image in enumerate(patients)}
    values = np.full((len(METRICS), len(patients), len(names)), np.nan)
    for case, row in scored:
        image_index = image_indices[case.id, row.get("frame")]
        values[:, image_index, names.index(row["label"])] = [row.get(metric, np.nan) for metric in METRICS]

    def summarise_labels(selected: list[str]) -> Row:
        tables = zip(METRICS, values[..., [names.index(name) for name in selected]], strict=True)
        estimates = {metric: asdict(bootstrap_mean(table, list(patients.values()))) for metric, table in tables}
        counts = Counter(row["status"] for _, row in scored if row["label"] in selected)
        return estimates | {status: counts[status] for status in ("scored", "missed", "spurious", "absent")}

    return summarise_labels(names), {name: summarise_labels([name]) for name in names}


def _format_row(name: str, summary: dict[str, Any]) -> dict[str, str]:
    distances = {metric.upper(): format_number(summary[metric]["mean"], 2) for metric in ("hd", "hd95", "assd")}
    counts = {"one empty": str(summary["missed"] + summary["spurious"]), "absent": str(summary["absent"])}
    return {"label": name} | format_estimate("Dice", summary["dice"]) | distances | counts
