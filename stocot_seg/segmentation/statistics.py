"""One pass over a data set of masks that finds every problem, and the statistics that planning needs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from stocot_seg.core.errors import InputError, collect_problems, suggest_alternative
from stocot_seg.datasets.case import Case, Dataset, normalise_name
from stocot_seg.datasets.labels import LabelSet, MaskContents
from stocot_seg.datasets.patients import find_split_problems, infer_patients
from stocot_seg.datasets.traversal import map_cases
from stocot_seg.segmentation.case_statistics import CaseStatistics, read_case_statistics
from stocot_seg.tasks.records import DatasetStatistics, format_size_range

_MAX_RASTER_LABELS = 40
"""More values than this in 2D image files come from anti-aliasing or from a value per instance."""

type MaskStatistics = DatasetStatistics[CaseStatistics, LabelSet]


def collect_statistics(dataset: Dataset) -> MaskStatistics:
    """Read every case once, keeping a few numbers of each.

    Raises:
        InputError: If the data set has no masks, or no readable case. Other problems are in the result.
    """
    problems, source = list(dataset.problems), dataset.source
    if dataset.has_classes:
        raise InputError(f"{source}: has class labels, and this command is for masks. The others read it as it is.")
    if not any(case.labels for case in dataset.cases):
        raise InputError(*problems, f"{source}: has images, but no masks. List masks or classes in a 'label' column.")
    if not (results := list(map_cases(dataset.cases, lambda case: read_case_statistics(case, dataset), problems))):
        raise InputError(*problems)
    items = [item for _, item in results]
    cases, warnings = infer_patients([case for case, _ in results], items, merge_duplicates=True)
    labels = LabelSet.from_masks([item.contents for item in items], dataset.options, dataset.names)
    has_colour = any(item.colour for item in items)
    counts = [3 if has_colour and item.channels == 1 and not item.is_physical else item.channels for item in items]
    expected = Counter(counts).most_common(1)[0][0]
    for case, item, count in zip(cases, items, counts, strict=True):
        with collect_problems(problems, f"Case {case.id}: "):
            if count != expected:
                raise InputError(f"has {count} channels, but most cases have {expected}. Give all the same channels.")
            _check_annotated_labels(case, item.contents, labels, dataset.names)
    problems += _find_label_problems(dataset, labels, items) + find_split_problems(cases)
    channels = tuple(cases[0].images) if len(cases[0].images) == expected else ("",) * expected
    dataset, fingerprints = replace(dataset, cases=tuple(cases)), [(item.digest, item.mask_checksum) for item in items]
    return DatasetStatistics(dataset, items, fingerprints, labels, channels, problems, warnings)


def describe_statistics(statistics: MaskStatistics) -> dict[str, str]:
    """Return the sizes, the spacings, and the number of cases that hold each label, by title."""
    items, labels = statistics.cases, statistics.labels
    counts = Counter(index for item in items for index in labels.encode(item.contents.to_mask()).tolist())
    is_physical = all(item.is_physical for item in items)
    return {
        "size (slices, rows, columns)": format_size_range([item.shape for item in items]),
        "spacing in mm": format_size_range([item.spacing_mm for item in items]) if is_physical else "none",
        "labels": ", ".join(f"{name} (in {counts[index]})" for index, name in enumerate(labels.names) if index),
    }


def _check_annotated_labels(case: Case, contents: MaskContents, labels: LabelSet, names: Mapping[int, str]) -> None:
    if case.annotated is None and not case.drawn_as:
        return
    for name in (*(case.annotated or ()), *case.drawn_as, *case.drawn_as.values()):
        if not name.isdigit() and name not in names.values():
            labels.get_index(name)  # refuses a mistyped name
    mask = contents.to_mask()
    drawn_as = labels.get_drawn_as(case, mask)
    for index in labels.encode(mask).tolist():
        if index < len(labels) and drawn_as[index] != index:
            raise InputError(
                f"its mask holds '{labels.names[index]}', but its row says it was not annotated. Fix the row."
            )


def _find_label_problems(dataset: Dataset, labels: LabelSet, items: Sequence[CaseStatistics]) -> list[str]:
    names, source = [normalise_name(name) for name in labels.names[1:]], dataset.source
    has_segments = any(item.contents.segments is not None for item in items)
    problems = [
        f"{source}: no mask has a segment '{name}'. "
        f"{suggest_alternative(name, names) if names else 'Run without --segments to list them.'}"
        for name in dataset.options.segments
        if has_segments and normalise_name(name) not in names
    ]
    if len(labels) > _MAX_RASTER_LABELS and not has_segments and not any(item.is_physical for item in items):
        problems.append(
            f"{source}: its masks hold {len(labels)} grey values or colours. Save them with one value per "
            "structure: without anti-aliasing, and without a number per instance."
        )
    if len(labels) < 2 and not problems:
        problems.append(f"{source}: every mask is empty, so there is nothing to learn. Check the 'label' column.")
    return problems
