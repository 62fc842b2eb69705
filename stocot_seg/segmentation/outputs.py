"""Writes masks to files, on the grid of their scan and with the user's label values."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stocot_seg.core.arrays import LabelMap
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.description import DESCRIPTION_FILE
from stocot_seg.datasets.labels import LabelSet
from stocot_seg.datasets.scans import Scan
from stocot_seg.io.formats import MaskFormat, is_dicom_file, write_volume
from stocot_seg.io.output import escape_file_stem, write_json
from stocot_seg.io.volume import Volume

_SUFFIX_BY_FORMAT = {"nifti": ".nii.gz", "seg.nrrd": ".seg.nrrd", "dicom-seg": ".dcm"}


def write_mask(
    directory: Path, case_id: str, classes: LabelMap, image: Volume, labels: LabelSet, file_format: MaskFormat = "same"
) -> Path:
    """Write a label map as `<case_id>.<extension>`.

    Args:
        directory: The output directory.
        case_id: The id, which is escaped to form a valid file name.
        classes: (frame, i, j, k) class indices.
        image: The image whose grid and header the mask takes.
        labels: Converts class indices to the user's values.
        file_format: The output format. 'same' follows the format of `image`.

    Returns:
        The path of the written file.
    """
    suffix, values = _SUFFIX_BY_FORMAT.get(file_format, image.suffix), labels.decode(classes)
    volume = replace(image, array=values, layers="time")
    if labels.rgb and suffix in (".png", ".tif", ".tiff"):
        rgb_planes = np.concatenate([values >> 16, values >> 8, values]).astype(np.uint8)
        volume = replace(image, array=rgb_planes, layers="colour")
    elif suffix == ".png":
        volume = replace(volume, header=list(labels.palette) if labels.palette else None)
    path = directory / (escape_file_stem(case_id) + suffix)
    write_volume(path, volume, [(label.value, label.name, label.colour) for label in labels.labels[1:]])
    return path


def write_description(directory: Path, labels: LabelSet, modalities: Sequence[str] = ()) -> None:
    """Write an nnU-Net dataset.json that names the label values of the masks in or below `directory`.

    Nothing is written if there are no modalities and no ignore label, and all labels have default names.
    """
    values = {label.name: label.value for label in labels.labels}
    if labels.ignore_label is not None:
        values["ignore"] = labels.ignore_label
    has_names = any(name not in ("background", str(value), f"#{value:06x}") for name, value in values.items())
    if has_names or any(modalities):
        write_json(directory / DESCRIPTION_FILE, {"labels": values, "channel_names": dict(enumerate(modalities))})


def replace_mask(case: Case, path: Path, scan: Scan, labels: LabelSet, drawn_as: NDArray[np.int64]) -> Case:
    """Point a case at a new label map, recording in its row what only the original label files implied.

    Args:
        case: The case with its original labels.
        path: The new label map.
        scan: The scan of the case.
        labels: The labels of the dataset.
        drawn_as: (class,) indices from `LabelSet.get_drawn_as` for the original mask.

    Returns:
        The case with explicit `annotated` and `drawn_as` cells, and with a `series` if the original DICOM
        segmentation selected it by reference.
    """
    names = [str(label.value) if re.search("[;,|=]", label.name) else label.name for label in labels.labels]
    merged = {index: int(target) for index, target in enumerate(drawn_as) if target != index}
    annotated = tuple(name for index, name in enumerate(names) if index and index not in merged) if merged else None
    merged_names = {names[index]: names[target] for index, target in merged.items() if target}
    slices, images = getattr(scan.source.header, "slices", None), list(case.images.values())
    if slices and is_dicom_file(case.labels.get("", path)) and len(images) == 1 and images[0].is_dir():
        case = replace(case, series=str(slices[0].file.SeriesInstanceUID))
    return replace(case, labels={"": path}, annotated=annotated, drawn_as=merged_names)
