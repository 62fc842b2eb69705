"""Reads predicted masks from a directory and pairs them with their references."""

from dataclasses import dataclass, replace
from pathlib import Path

from stocot_seg.core.errors import InputError
from stocot_seg.core.geometry import Grid
from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.description import DESCRIPTION_FILE, apply_description
from stocot_seg.datasets.labels import LabelSet, MaskContents
from stocot_seg.datasets.layouts import MASK_SUFFIX_PATTERN
from stocot_seg.datasets.masks import Mask, convert_volume_to_mask, read_mask
from stocot_seg.datasets.scans import read_image
from stocot_seg.datasets.traversal import map_cases
from stocot_seg.io.formats import index_files_by_stem, is_dicom_file, read_volume
from stocot_seg.io.output import escape_file_stem


@dataclass(frozen=True)
class MaskPair:
    """A predicted mask and its reference, on the same grid and with the same time frames."""

    prediction: Mask
    reference: Mask
    grid: Grid


class PredictionDirectory:
    """A directory with a predicted mask per case id.

    References are aligned to the grids of the predictions, so the images are usually not needed. A dataset.json in
    the directory names the predicted values, and records the ignore label of the run that wrote them.

    Args:
        directory: The directory of predictions.
        reference: A dataset with masks, or a plain directory of masks.

    Attributes:
        cases: The reference cases to score. Test cases without a mask are excluded.

    Raises:
        InputError: If `directory` is not a directory, `reference` has no masks, or a case has no prediction.
    """

    def __init__(self, directory: Path, reference: Dataset) -> None:
        if not directory.is_dir():
            raise InputError(f"{directory}: is not a directory. Give the --out directory of 'stocot predict'.")
        description = apply_description(Dataset(directory, (), reference.options), directory / DESCRIPTION_FILE)
        self._reference, self._options = reference, description.options
        self._names = {value: name for value, name in description.names.items() if value != self._options.ignore_label}
        self.cases = _select_reference_cases(reference)
        files = {stem.casefold(): path for stem, path in index_files_by_stem(directory).items()}
        self._paths = {}
        for case in self.cases:
            stem = escape_file_stem(case.id).casefold()
            if path := files.get(stem) or files.get(MASK_SUFFIX_PATTERN.sub("", stem)):
                self._paths[case.id] = path
        if missing := [case.id for case in self.cases if case.id not in self._paths]:
            raise InputError(
                f"{directory}: has no mask for {len(missing)} of the {len(self.cases)} cases "
                f"({', '.join(missing[:5])}). Predict them too, or score one split of the reference with --split."
            )

    def collect_labels(self) -> LabelSet:
        """Return the labels of both sides, matched by name if both sides have names and otherwise by value.

        Raises:
            InputError: If a mask is unreadable, or all masks are empty.
        """

        def read_contents(case: Case) -> tuple[MaskContents, MaskContents]:
            pair = self.read_pair(case)
            return MaskContents.from_mask(pair.reference), MaskContents.from_mask(pair.prediction)

        references, predictions = zip(*(contents for _, contents in map_cases(self.cases, read_contents)), strict=True)
        comparable = [mask for mask in predictions if mask.segments is not None or references[0].segments is None]
        names = self._reference.names or self._names
        if not names and references[0].segments is None:
            names = {value: name for mask in predictions for value, (name, _) in (mask.segments or {}).items()}
        if len(labels := LabelSet.from_masks([*references, *comparable], self._options, names)) < 2:
            raise InputError(f"{self._reference.source}: every mask is empty, so there is nothing to score.")
        return labels

    def read_pair(self, case: Case) -> MaskPair:
        """Read the prediction and the reference of `case`.

        A DICOM SEG omits empty slices, so for that format the grid comes from the case's image.

        Raises:
            InputError: If a mask is unreadable, or the two differ in grid or in number of time frames.
        """
        if is_dicom_file(path := self._paths[case.id]) and case.images:
            volume = read_image(case, next(iter(case.images.values())))
            prediction = read_mask(replace(case, labels={"": path}), volume, ReadOptions())
        else:
            volume = read_volume(path, is_mask=True)
            prediction = convert_volume_to_mask(path, volume, volume.grid, ReadOptions())
        prediction = prediction.select_frame(case.frame)
        reference = read_mask(case, volume, self._options).select_frame(case.frame)
        if prediction.segments is None and self._names and (reference.segments is not None or self._reference.names):
            prediction = replace(prediction, segments={key: (name, None) for key, name in self._names.items() if key})
        if (actual := len(prediction.values)) != (expected := len(reference.values)):
            raise InputError(
                f"{path}: has {actual} time frames, but its reference has {expected}. Select one in a 'frame' column."
            )
        return MaskPair(prediction, reference, volume.grid)


def _select_reference_cases(reference: Dataset) -> list[Case]:
    """Return the cases to score. In a plain directory of masks, the files listed as images are the labels."""
    cases, source = reference.cases, reference.source
    if any(case.labels for case in cases):
        return [case for case in cases if case.labels or case.split != "test"]
    if source.is_dir() and all(image.parent == source for case in cases for image in case.images.values()):
        return [replace(case, images={}, labels=case.images) for case in cases]
    raise InputError(f"{source}: has no masks to score against. Give a manifest with labels, or a directory of masks.")
