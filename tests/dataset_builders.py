"""Helpers that write small datasets and read them back."""

import numpy as np
from builders import make_block_mask, make_scan, write_raster_file
from PIL import Image

from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.datasets.samples import SampleReader
from stocot_seg.datasets.scans import read_labelled_scan
from stocot_seg.segmentation.statistics import collect_statistics

MASK_2D = make_block_mask((20, 18))


def write_raster_dataset(directory, *masks, suffix=".png"):
    for index, mask in enumerate(masks):
        write_raster_file(directory / "images" / f"{index}.png", make_scan(MASK_2D, index).astype(np.uint8))
        (directory / "labels").mkdir(exist_ok=True)
        (mask if isinstance(mask, Image.Image) else Image.fromarray(mask)).save(
            directory / "labels" / f"{index}{suffix}"
        )
    return directory


def read_encoded_case(source, index=0, **options):
    statistics = collect_statistics(open_dataset(source, ReadOptions(**options))).require_valid()
    scan, mask = read_labelled_scan(statistics.dataset.cases[index], statistics.dataset.options)
    return statistics.labels.encode(mask), statistics.labels, scan


def list_case_rows(path):
    return [(case.id, case.split, *case.classes.values()) for case in open_dataset(path).cases]


def read_sample(path, index=0):
    dataset = open_dataset(path)
    return SampleReader(dataset.options)(dataset.cases[index])
