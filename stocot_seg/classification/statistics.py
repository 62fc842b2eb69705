"""One pass over a data set with class labels that finds every problem, and the statistics that planning needs."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stocot_seg.core.errors import InputError, collect_problems
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.datasets.manifest import BOOLEAN_VALUES
from stocot_seg.datasets.patients import find_split_problems, infer_patients
from stocot_seg.datasets.samples import Sample, SampleReader, check_rank
from stocot_seg.datasets.scans import has_hounsfield_range
from stocot_seg.datasets.traversal import map_cases
from stocot_seg.tasks.records import DatasetStatistics, format_size_range

_MAX_RETAINED_BYTES = 2**29
"""Samples stay in memory up to this total, so that a small data set is read only once."""


@dataclass(frozen=True, slots=True)
class SampleStatistics:
    """What is kept of one case after reading it.

    Attributes:
        shape: Channels first.
        names: Of the channels, if they have any.
        rate_hz: The sampling rate of a signal, if it is known.
        is_8_bit: Whether its values are uint8.
        is_ct: Whether they are Hounsfield units.
        digest: A hash of its values.
        dicom_patient: The PatientID of its DICOM header, or ''.
        load: Returns the sample, from memory or from its file.
    """

    shape: tuple[int, ...]
    names: tuple[str, ...]
    rate_hz: float | None
    is_8_bit: bool
    is_ct: bool
    digest: bytes
    dicom_patient: str
    load: Callable[[], Sample]


type ClassStatistics = DatasetStatistics[SampleStatistics, ClassSet]


def collect_statistics(dataset: Dataset) -> ClassStatistics:
    """Read every labelled case once.

    Raises:
        InputError: If no labelled case is readable. Other problems are in the result.
    """
    problems, read_sample, byte_count, source = list(dataset.problems), SampleReader(dataset.options), 0, dataset.source

    def measure_case(case: Case) -> SampleStatistics:
        nonlocal byte_count
        sample = read_sample(case)
        array, byte_count = sample.array, byte_count + sample.array.nbytes
        is_ct = sample.modality == "CT" or (array.ndim > 2 and array.dtype.kind != "u" and has_hounsfield_range(array))
        shape, digest, is_8_bit = array.shape, hashlib.sha256(array.tobytes()).digest(), array.dtype == np.uint8
        load = (lambda: sample) if byte_count < _MAX_RETAINED_BYTES else (lambda: read_sample(case))
        return SampleStatistics(shape, sample.names, sample.rate_hz, is_8_bit, is_ct, digest, sample.patient, load)

    labelled = [case for case in dataset.cases if case.split == "test" or any(case.classes.values())]
    if not (results := list(map_cases(labelled, measure_case, problems))):
        raise InputError(*problems or [f"{source}: no case has a label. Fill in the 'label' column."])
    items = [item for _, item in results]
    cases, warnings = infer_patients([case for case, _ in results], items, merge_duplicates=False)
    if unlabelled_count := len(dataset.cases) - len(labelled):
        warnings.append(f"{source}: {unlabelled_count} cases have no label, and are left out. Label or remove them.")
    labels = ClassSet.from_cases(cases)
    with collect_problems(problems):
        given = labels.encode([case for case in cases if case.split == "train"])
        if given.size and all(len(np.unique(cell[cell < labels.class_count])) < 2 for cell in given.T):
            raise InputError(f"{source}: its training cases are all of one class. Check the 'label' column.")
    channels = _find_channels(cases, items, problems)
    problems += find_split_problems(cases)
    fingerprints = [(item.digest, *case.classes.values()) for case, item in zip(cases, items, strict=True)]
    dataset = replace(dataset, cases=tuple(cases))
    return DatasetStatistics(dataset, items, fingerprints, labels, channels, problems, warnings)


def load_sample(statistics: ClassStatistics, index: int) -> Sample:
    """Return the sample of case `index`, with the channels of the data set."""
    return statistics.cases[index].load().match_channels(statistics.channels)


def describe_statistics(statistics: ClassStatistics) -> dict[str, str]:
    """Return the sizes and the number of cases of each class, by title."""
    labels, rank = statistics.labels, len(statistics.cases[0].shape)
    counts = Counter(
        name or labels.names[labels.get_index(cell)]
        for case in statistics.dataset.cases
        for name, cell in case.classes.items()
        if cell and (not name or BOOLEAN_VALUES.get(cell.lower()))
    )
    return {
        "size": format_size_range([item.shape[1:] for item in statistics.cases if len(item.shape) == rank]),
        "labels" if labels.multi_label else "classes": ", ".join(f"{name} ({counts[name]})" for name in labels.names),
    }


def _find_channels(cases: list[Case], items: list[SampleStatistics], problems: list[str]) -> tuple[str, ...]:
    """Return the channels of most cases, or three if any 2D image has colour. Add a problem per case that differs."""
    layouts = Counter((len(item.shape) - 1, item.shape[0], item.names) for item in items)
    (rank, count, names), _ = layouts.most_common(1)[0]
    channels = names or ("",) * (3 if (rank, count) == (2, 1) and (2, 3, ()) in layouts else count)
    for case, item in zip(cases, items, strict=True) if len(layouts) > 1 else ():
        with collect_problems(problems, f"Case {case.id}: "):
            check_rank(len(item.shape) - 1, rank)
            Sample(np.empty((item.shape[0], *[0] * rank)), item.names).match_channels(channels)
    return channels
