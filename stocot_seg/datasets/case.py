"""The records that describe a dataset before any of its images is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from stocot_seg.core.errors import InputError
from stocot_seg.core.settings import ReadOptions

Split = Literal["train", "validation", "test"]


@dataclass(frozen=True)
class Case:
    """One row of a manifest.

    Attributes:
        id: The identifier, unique within the dataset regardless of letter case.
        images: A path per channel name. A single image has the name ''.
        labels: A binary mask per structure name. A file or directory that holds all structures has the name ''.
        patient: The patient identifier, or '' if it is unknown.
        split: The split that the case belongs to.
        trusted: Whether the labels are known to be correct.
        series: Selects one DICOM series in a directory that holds several.
        frame: The time frame that the mask belongs to, counted from 1.
        annotated: The labels that the annotator looked for, by value or name. None means all labels.
        drawn_as: Maps a label that was not drawn separately to the label that includes it, such as papillary muscle
            to blood pool.
        columns: The manifest's other cells, by column name.
        classes: Class labels, in place of masks: a class under the name '', or '0' or '1' per class name. An empty
            cell means that the label is missing.
        item: Selects one sample of a file that holds many: '12', or 'train_images/12' if it has several arrays.
    """

    id: str
    images: Mapping[str, Path]
    labels: Mapping[str, Path] = field(default_factory=dict)
    patient: str = ""
    split: Split = "train"
    trusted: bool = False
    series: str | None = None
    frame: int | None = None
    annotated: tuple[str, ...] | None = None
    drawn_as: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    classes: Mapping[str, str] = field(default_factory=dict)
    item: str | None = None

    @property
    def group(self) -> str:
        """The key shared by cases that must stay in one split: the patient if known, otherwise the case id."""
        return self.patient.casefold() or f"case {self.id}"


@dataclass(frozen=True)
class Dataset:
    """Cases, with the metadata that applies to all of them.

    Attributes:
        source: The manifest, directory or image that the cases were listed from.
        cases: The cases, in the order of the source.
        options: How to read the files.
        names: Label names by label value.
        modalities: The modality of each channel.
        problems: A message for each row or file that did not yield a valid case.
    """

    source: Path
    cases: tuple[Case, ...]
    options: ReadOptions = field(default_factory=ReadOptions)
    names: Mapping[int, str] = field(default_factory=dict)
    modalities: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()

    @property
    def has_classes(self) -> bool:
        """Whether the cases have class labels rather than masks."""
        return any(case.classes for case in self.cases)

    def select_splits(self, *splits: str) -> Dataset:
        """Return a copy with only the cases in `splits`, or raise `InputError` if there are none."""
        if cases := tuple(case for case in self.cases if case.split in splits):
            return replace(self, cases=cases)
        available = ", ".join(sorted({case.split for case in self.cases}))
        raise InputError(*self.problems, f"{self.source}: no case has the split '{splits[0]}'. It has: {available}.")


def normalise_name(name: str) -> str:
    """Remove the differences in letter case and separators that exports introduce into a structure's name.

    Example:
        >>> normalise_name("Left_Lung")
        'left lung'
    """
    return " ".join(name.replace("_", " ").replace("-", " ").casefold().split())
