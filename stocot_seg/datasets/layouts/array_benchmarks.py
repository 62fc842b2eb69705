"""Benchmarks that store many samples in one array file: MNIST, CIFAR and MedMNIST."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from stocot_seg.core.errors import wrap_read_errors
from stocot_seg.datasets.case import Case, Split
from stocot_seg.datasets.layouts.file_search import find_label_file, match_files
from stocot_seg.datasets.manifest import SPLITS
from stocot_seg.io.arrays import open_arrays, read_plain_pickle

_CHEST_MNIST_FINDINGS = (
    "atelectasis cardiomegaly effusion infiltration mass nodule pneumonia pneumothorax consolidation edema emphysema "
    "fibrosis pleural hernia"
)


def list_mnist_cases(files: list[Path]) -> list[Case]:
    """List the cases of MNIST's IDX files among `files`, training cases first."""
    image_files = {match[1]: path for path, match in match_files(files, r"(train|t10k)-images[-.]idx3-ubyte(\.gz)?")}
    cases: list[Case] = []
    for prefix, path in sorted(image_files.items(), reverse=True):
        labels = open_arrays(find_label_file(path, files, rf"{prefix}-labels[-.]idx1-ubyte(\.gz)?"))[""]
        split = SPLITS.get(prefix, "test")
        cases += generate_array_cases(path, "", split, split, labels)
    return cases


def list_cifar_cases(files: list[Path]) -> list[Case]:
    """List the cases of the CIFAR-10 or CIFAR-100 batches among `files`, in the binary or the pickle format."""
    cases: list[Case] = []
    if metadata := next(match_files(files, r"batches\.meta(\.txt)?|meta|fine_label_names\.txt"), None):
        for path, match in match_files(files, r"(data_batch_\d|test_batch|train|test)(\.bin)?"):
            split: Split = "test" if "test" in match[1] else "train"
            labels, class_names = open_arrays(path)["labels"], _read_cifar_class_names(metadata[0])
            cases += generate_array_cases(path, "images/", match[1], split, labels, class_names)
    return cases


def list_medmnist_cases(path: Path) -> list[Case]:
    """List the cases of the MedMNIST .npz file `path`. Any other file has none."""
    arrays = open_arrays(path) if path.suffix.lower() == ".npz" else {}
    cases: list[Case] = []
    with wrap_read_errors(path, "MedMNIST"):
        for prefix in (prefix for prefix in ("train", "val", "test") if f"{prefix}_images" in arrays):
            cases += generate_array_cases(path, f"{prefix}_images/", prefix, SPLITS[prefix], arrays[f"{prefix}_labels"])
    return cases


def generate_array_cases(
    path: Path, item_prefix: str, id_prefix: str, split: Split, labels: np.ndarray, names: Sequence[str] = ()
) -> Iterator[Case]:
    """Yield a case per sample of one array.

    Args:
        path: The file that holds the samples.
        item_prefix: The array's name followed by '/', or '' if the file has a single array.
        id_prefix: Case ids are `<id_prefix>-<index>`.
        split: The split of all the cases.
        labels: (sample, ...) integers: one class index per sample, or 0 or 1 per finding.
        names: The class names by index. By default a class is named by its index.
    """
    labels, images = labels.reshape(len(labels), -1), {"": path}
    columns = [""] if labels.shape[1] == 1 else [str(index) for index in range(labels.shape[1])]
    if path.name.lower().startswith("chestmnist"):
        columns = _CHEST_MNIST_FINDINGS.split()
    for index, row in enumerate(labels.tolist()):
        classes = {column: names[value] if names else str(value) for column, value in zip(columns, row, strict=True)}
        yield Case(f"{id_prefix}-{index}", images, split=split, classes=classes, item=f"{item_prefix}{index}")


def _read_cifar_class_names(path: Path) -> list[str]:
    if path.suffix == ".txt":
        return path.read_text(encoding="utf-8").split()
    metadata = read_plain_pickle(path)
    return list(metadata.get("fine_label_names") or metadata["label_names"])
