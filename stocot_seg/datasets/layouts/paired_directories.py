"""Image and mask directories whose files are paired by name, including the layouts of nnU-Net and the Decathlon."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from stocot_seg.datasets.case import Case, Split
from stocot_seg.io.formats import index_files_by_stem, list_directory

MASK_SUFFIX_PATTERN = re.compile(r"[_\-. ](mask|seg|segmentation|label|gt)$", re.IGNORECASE)
"""The suffix by which the stem of a mask may differ from the stem of its image."""
_DIRECTORY_PAIRS: list[tuple[str, tuple[str, ...], Split]] = [
    ("images", ("labels", "masks"), "train"),
    ("imagestr", ("labelstr",), "train"),
    ("imagests", ("labelsts",), "test"),
]
"""The lower-case name of an image directory, the possible names of its mask directory, and their split."""


def list_paired_cases(directory: Path, problems: list[str]) -> list[Case]:
    """List the cases in `images`, `imagesTr` and `imagesTs`, and append each mask without an image to `problems`."""
    children = {entry.name.lower(): entry for entry in list_directory(directory) if entry.is_dir()}
    cases = []
    for image_name, mask_names, split in _DIRECTORY_PAIRS:
        if image_name in children:
            mask_directory = next((children[name] for name in mask_names if name in children), None)
            cases += _pair_files(children[image_name], mask_directory, split, problems)
    return cases


def group_channel_files(files: dict[str, Path]) -> list[Case]:
    """Group image files into cases by nnU-Net's channel suffixes `_0000`, `_0001` and so on.

    Args:
        files: The image files by stem, in sorted order.

    Returns:
        A case per name if every name has consecutive channel suffixes, otherwise a case per file. Ten or more
        suffixes under one name are taken to number slices or cases, not channels.

    Example:
        >>> [(case.id, *case.images) for case in group_channel_files({"a_0000": Path(), "a_0001": Path()})]
        [('a', '0000', '0001')]
    """
    groups: dict[str, dict[str, Path]] = defaultdict(dict)
    for stem, path in files.items():
        groups[stem[:-5]][stem[-5:]] = path
    channel_suffixes = [f"_000{index}" for index in range(9)]
    if any(list(group) != channel_suffixes[: len(group)] for group in groups.values()):
        return [Case(stem, {"": path}) for stem, path in files.items()]
    return [
        Case(name, {suffix[1:] if len(group) > 1 else "": path for suffix, path in group.items()})
        for name, group in groups.items()
    ]


def _pair_files(image_directory: Path, mask_directory: Path | None, split: Split, problems: list[str]) -> list[Case]:
    images = index_files_by_stem(image_directory, include_directories=True)
    stems = {stem.casefold() for stem in images}
    masks = {
        (stem if stem.casefold() in stems else MASK_SUFFIX_PATTERN.sub("", stem)).casefold(): path
        for stem, path in (
            index_files_by_stem(mask_directory, include_directories=True) if mask_directory else {}
        ).items()
    }
    cases = [Case(stem, {"": images[stem]}) for stem in images] if stems & masks.keys() else group_channel_files(images)
    for index, case in enumerate(cases):
        mask = masks.pop(case.id.casefold(), None)
        cases[index] = replace(case, split=split, labels={"": mask} if mask else {})
    for mask in masks.values():
        problems.append(f"{mask}: has no image of that name in {image_directory}. Add it, or remove the mask.")
    return cases
