"""Recognises the layout of a dataset and lists its cases.

Each layout has a module with a `list_*_cases` function, which returns no cases for a directory in another layout.
"""

from collections import Counter
from pathlib import Path

from stocot_seg.core.errors import InputError, check_choice
from stocot_seg.core.settings import PathArgument, ReadOptions
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.description import DESCRIPTION_FILE, apply_description
from stocot_seg.datasets.layouts.acdc import list_acdc_cases
from stocot_seg.datasets.layouts.array_benchmarks import list_cifar_cases, list_medmnist_cases, list_mnist_cases
from stocot_seg.datasets.layouts.class_directories import list_class_directory_cases, list_sample_file_cases
from stocot_seg.datasets.layouts.isic import list_isic_cases
from stocot_seg.datasets.layouts.paired_directories import (
    MASK_SUFFIX_PATTERN as MASK_SUFFIX_PATTERN,
    group_channel_files,
    list_paired_cases,
)
from stocot_seg.datasets.layouts.patch_camelyon import list_kaggle_cases, list_patch_camelyon_cases
from stocot_seg.datasets.layouts.ptbxl import list_ptbxl_cases
from stocot_seg.datasets.layouts.sunnybrook import list_sunnybrook_cases
from stocot_seg.datasets.layouts.totalsegmentator import list_totalsegmentator_cases
from stocot_seg.datasets.manifest import SPLITS, read_manifest
from stocot_seg.io.formats import get_sample_stem, index_files_by_stem, is_dicom_file


def open_dataset(path: Path, options: ReadOptions | None = None) -> Dataset:
    """List the cases of a dataset.

    Args:
        path: A manifest, a directory in a known layout, a MedMNIST file or a single image.
        options: How to read the files.

    Returns:
        The dataset. Invalid rows, unpaired files and duplicate ids are reported in its `problems`.

    Raises:
        InputError: If `path` does not exist, is unreadable or yields no cases.
    """
    options = options or ReadOptions()
    if not path.exists():
        raise InputError(f"{path}: there is no such file or directory.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: is a spreadsheet workbook. Save it as 'CSV UTF-8'.")
    if (path / "manifest.csv").is_file():
        path = path / "manifest.csv"
    if path.name == "ptbxl_database.csv":
        path = path.parent
    problems: list[str] = []
    if path.is_dir():
        cases = _list_directory_cases(path, options, problems)
    elif path.suffix.lower() in (".csv", ".tsv", ".txt"):
        cases, problems, _ = read_manifest(path)
    else:
        cases = list_medmnist_cases(path) or [Case(get_sample_stem(path.name), {"": path})]
        return Dataset(path, tuple(cases), options)
    if not cases:
        unknown_layout = f"{path}: holds no scans in a known layout. List them in a manifest (image,label)."
        raise InputError(*problems or [unknown_layout])
    id_counts = Counter(case.id.casefold() for case in cases)
    for case_id in {case.id.casefold(): case.id for case in cases if id_counts[case.id.casefold()] > 1}.values():
        problems.append(f"{path}: several cases have the id '{case_id}'. Give each a unique value in an 'id' column.")
    dataset = Dataset(path, tuple(cases), options, problems=tuple(problems))
    return apply_description(dataset, (path if path.is_dir() else path.parent) / DESCRIPTION_FILE)


def open_split(source: PathArgument, options: ReadOptions, split: str | None) -> Dataset:
    """List the cases of one split of a dataset that has no problems.

    Args:
        source: Any path that `open_dataset` accepts.
        options: How to read the files.
        split: The name of a split, or None for all cases.

    Returns:
        The dataset with only the selected cases.

    Raises:
        InputError: If the dataset has a problem in any split, or `split` is unknown or has no cases.
    """
    dataset = open_dataset(Path(source), options)
    if dataset.problems:
        raise InputError(*dataset.problems)
    return dataset.select_splits(SPLITS[check_choice(split.lower(), SPLITS, "split")]) if split else dataset


def _list_directory_cases(directory: Path, options: ReadOptions, problems: list[str]) -> list[Case]:
    """Try the layouts from the most specific to the most general, appending to `problems`.

    An `images` directory without masks ranks below the classification benchmarks, which may contain one. Their index
    files are searched for in the top two levels of `directory`.
    """
    paired_cases = list_paired_cases(directory, problems)
    if any(case.labels for case in paired_cases):
        return paired_cases
    files = sorted(path for pattern in ("[!.]*", "[!.]*/[!.]*") for path in directory.glob(pattern) if path.is_file())
    cases = (
        list_ptbxl_cases(files)
        or list_patch_camelyon_cases(files)
        or list_kaggle_cases(directory)
        or list_isic_cases(directory, files)
        or list_mnist_cases(files)
        or list_cifar_cases(files)
        or paired_cases
        or list_sunnybrook_cases(directory, options, problems)
        or list_acdc_cases(directory)
        or list_totalsegmentator_cases(directory)
    )
    if cases or problems:
        return cases
    images = {stem: path for stem, path in index_files_by_stem(directory).items() if not is_dicom_file(path)}
    if any(is_dicom_file(path) for path in directory.rglob("*")):
        from stocot_seg.datasets.layouts.dicom_tree import list_dicom_tree_cases

        cases = list_dicom_tree_cases(directory, problems)
    if not any(case.labels for case in cases):
        cases += group_channel_files(images)
    return cases or list_class_directory_cases(directory) or list_sample_file_cases(directory)
