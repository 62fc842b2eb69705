"""Reads label and channel names from a dataset.json in the format of nnU-Net or the Medical Decathlon."""

import json
from dataclasses import replace
from pathlib import Path

from stocot_seg.core.errors import wrap_read_errors
from stocot_seg.datasets.case import Dataset

DESCRIPTION_FILE = "dataset.json"


def apply_description(dataset: Dataset, path: Path) -> Dataset:
    """Add the label names and modalities of a description file to a dataset.

    The file also fills in read options that the user left unset: several modalities imply that a fourth axis holds
    channels, and a label named 'ignore' is the ignore label. nnU-Net's regions are skipped, since each is a list of
    the values that the masks hold.

    Args:
        dataset: The dataset to describe.
        path: The description file. If it does not exist, `dataset` is returned unchanged.

    Returns:
        The dataset with `names`, `modalities` and `options` updated.

    Raises:
        InputError: If the file cannot be parsed.
    """
    if not path.is_file():
        return dataset
    with wrap_read_errors(path, "an nnU-Net or Decathlon dataset.json"):
        description = json.loads(path.read_text(encoding="utf-8-sig"))
        names: dict[int, str] = {}
        for key, value in description.get("labels", {}).items():
            if isinstance(value, str) and not value.isdigit():
                names[int(key)] = value
            elif not isinstance(value, list):
                names[int(value)] = key
        channels = description.get("channel_names") or description.get("modality") or {}
        modalities = tuple(channels[key] for key in sorted(channels, key=int))
    implied: dict[str, object] = {}
    if len(modalities) > 1 and dataset.options.fourth_axis == "auto":
        implied["fourth_axis"] = "channels"
    if dataset.options.ignore_label is None:
        implied["ignore_label"] = next((value for value, name in names.items() if name == "ignore"), None)
    return replace(dataset, names=names, modalities=modalities, options=dataset.options.model_copy(update=implied))
