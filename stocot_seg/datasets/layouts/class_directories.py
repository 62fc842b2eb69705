"""A file per sample: in a directory per class, or unlabelled in a single directory."""

import re
from pathlib import Path

from stocot_seg.core.errors import InputError
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.layouts.array_benchmarks import list_medmnist_cases
from stocot_seg.datasets.manifest import SPLITS
from stocot_seg.io.formats import get_sample_stem, list_directory

_MASK_NAME_PATTERN = re.compile(
    r"(^|[_\-. ])(masks?|segs?|segmentations?|labels?|annotations?|gt|truth)($|[_\-. \d])", re.IGNORECASE
)


def list_class_directory_cases(directory: Path) -> list[Case]:
    """List the samples in a subdirectory per class, optionally within a subdirectory per split.

    Directories of masks, or a directory per patient with a mask in each, have the same structure. So there are no
    cases if any class or file is named like a mask, or if there are fewer than two classes.
    """
    subdirectories = _list_subdirectories(directory)
    splits = {entry: SPLITS[entry.name.lower()] for entry in subdirectories if entry.name.lower() in SPLITS}
    samples = {
        path: (class_directory.name if class_directory != split_directory else "", split)
        for split_directory, split in (splits or {directory: SPLITS["train"]}).items()
        for class_directory in _list_subdirectories(split_directory) or [split_directory]
        for path in sorted(filter(_is_sample_file, class_directory.rglob("[!.]*")))
    }
    class_names = {name for name, _ in samples.values()} - {""}
    stems = {get_sample_stem(path.name) for path in samples}
    if len(class_names) < 2 or any(map(_MASK_NAME_PATTERN.search, class_names | stems)):
        return []
    stems_collide = len({stem.casefold() for stem in stems}) < len(samples)
    cases = []
    for path, (name, split) in samples.items():
        case_id = get_sample_stem("_".join(path.relative_to(directory).parts) if stems_collide else path.name)
        cases.append(Case(case_id, {"": path}, split=split, classes={"": name}))
    return cases


def list_sample_file_cases(directory: Path) -> list[Case]:
    """List the cases of the MedMNIST file in `directory`, or else an unlabelled case per sample file.

    Raises:
        InputError: If there are several MedMNIST files.
    """
    paths = list(filter(_is_sample_file, list_directory(directory)))
    if len(datasets := [cases for path in paths if (cases := list_medmnist_cases(path))]) > 1:
        raise InputError(f"{directory}: holds {len(datasets)} MedMNIST datasets. Give the .npz file of one.")
    return datasets[0] if datasets else [Case(get_sample_stem(path.name), {"": path}) for path in paths]


def _is_sample_file(path: Path) -> bool:
    """Return whether `path` has a readable format. A WFDB record is counted once, by its header."""
    return get_sample_stem(path.name) != path.name and path.suffix.lower() != ".dat"


def _list_subdirectories(directory: Path) -> list[Path]:
    return [entry for entry in list_directory(directory) if entry.is_dir()]
