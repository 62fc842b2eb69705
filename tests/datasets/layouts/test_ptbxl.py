"""PTB-XL."""

import pytest
from dataset_builders import read_sample

from stocot_seg.datasets.classes import ClassSet
from stocot_seg.datasets.layouts import open_dataset


def test_ptbxl_layout_reads_published_splits_labels_and_signals(real_data):
    cases = open_dataset(real_data / "ptbxl").cases
    assert [sum(case.split == split for case in cases) for split in ("train", "validation", "test")] == [1490, 242, 255]
    labels = ClassSet.from_cases(cases)
    assert (cases[0].patient, labels.format_labels(labels.encode(cases)[0])) == ("15709", "NORM")
    record = read_sample(real_data / "ptbxl")
    assert (record.array.shape, record.rate_hz, record.array[0, 0]) == ((12, 1000), 100, pytest.approx(-0.119))
