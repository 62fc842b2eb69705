"""`noise` for masks."""

from pathlib import Path

from numpy.random import Generator

from stocot_seg.core.errors import InputError
from stocot_seg.core.geometry import get_fine_axes, get_upright_orientation
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.scans import read_labelled_scan
from stocot_seg.faults.masks import MASK_FAULTS, FaultContext, plant_fault
from stocot_seg.faults.papillary import PapillaryNoise
from stocot_seg.io.tables import Row
from stocot_seg.segmentation.outputs import replace_mask, write_description, write_mask
from stocot_seg.segmentation.statistics import collect_statistics
from stocot_seg.tasks.noise import accepts_noise

LABEL_KIND = "masks"
NOISE_KINDS: tuple[str, ...] = ("papillary", *MASK_FAULTS, "mix")


def plant_noise(dataset: Dataset, kind: str, rate: float, rng: Generator, out: Path) -> tuple[list[Case], list[Row]]:
    """Write all masks into `out`, a fraction `rate` of them with a fault. Return the cases and the answer key.

    Raises:
        InputError: If the data set is invalid, or `kind` can change none of its masks.
    """
    statistics = collect_statistics(dataset).require_valid()
    cases, labels = list(statistics.dataset.cases), statistics.labels
    papillary = PapillaryNoise(labels) if kind == "papillary" else None
    output_labels = papillary.labels if papillary else labels
    target_count = round(rate * sum(map(accepts_noise, cases)))
    faults: dict[str, str] = {}
    for index in (index for index in rng.permutation(len(cases)).tolist() if cases[index].labels):
        case = cases[index]
        scan, mask = read_labelled_scan(case, dataset.options)
        label_map, drawn_as = labels.encode(mask), labels.get_drawn_as(case, mask)
        gets_fault = len(faults) < target_count and accepts_noise(case)
        if papillary:
            if gets_fault and (label_map == papillary.muscle_index).any():
                faults[case.id] = kind
            label_map, drawn_as = papillary.merge_labels(label_map, drawn_as, into_pool=gets_fault)
        elif gets_fault:
            orientation = get_upright_orientation(scan.grid)
            frames, spacing = orientation.apply(label_map), scan.grid.spacing_mm.take(orientation.order).tolist()
            annotated = [label for label in range(1, len(labels)) if drawn_as[label] == label]
            context = FaultContext(rng, get_fine_axes(frames[0].shape, spacing), annotated)
            for frame in frames:  # all get the same kind of fault
                frame[...], name = plant_fault(frame, faults.get(case.id, kind), context)
                if name != "none":
                    faults[case.id] = name
        path = write_mask(out / "labels", case.id, label_map, scan.source, output_labels)
        cases[index] = replace_mask(case, path, scan, output_labels, drawn_as)
    if target_count and not faults:
        raise InputError(
            f"{dataset.source}: '{kind}' changes none of its masks. Swaps need 2 labels, and skips 3 slices."
        )
    write_description(out, output_labels, dataset.modalities)
    return cases, [{"id": case.id, "fault": faults.get(case.id, "none")} for case in cases]
