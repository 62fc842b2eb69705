"""A directory per class."""

import pytest
from builders import make_bar_images, write_raster_file
from dataset_builders import list_case_rows

from stocot_seg import InputError
from stocot_seg.datasets.layouts import open_dataset


def test_class_directories_are_listed_within_split_directories(tmp_path):
    for seed, name in enumerate(
        ("Train/cat/1.png", "Train/dog/2.JPG", "val/dog/3.png", "test/4.png", "Train/dog/._2.JPG")
    ):
        write_raster_file(tmp_path / name, make_bar_images([0], seed)[0])
    assert list_case_rows(tmp_path) == [
        ("1", "train", "cat"),
        ("2", "train", "dog"),
        ("4", "test", ""),
        ("3", "validation", "dog"),
    ]
    assert list_case_rows(tmp_path / "Train") == [("1", "train", "cat"), ("2", "train", "dog")]


@pytest.mark.parametrize("names", [("img/1.png", "gt/1.png"), ("ann/scan.png", "ann/mask.png", "bob/scan.png")])
def test_mask_directories_are_not_listed_as_classes(tmp_path, names):
    for name in names:
        write_raster_file(tmp_path / name, make_bar_images([0])[0])
    with pytest.raises(InputError, match="List them in a manifest"):
        open_dataset(tmp_path)
