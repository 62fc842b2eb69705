"""Converts between the user's mask values or structure names and class indices."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from stocot_seg.core.arrays import IGNORE_INDEX, LabelMap
from stocot_seg.core.errors import InputError, suggest_alternative
from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.case import Case, normalise_name
from stocot_seg.datasets.masks import Mask, SegmentTable
from stocot_seg.io.volume import Colour, cast_to_smallest_integer

COLOURS: list[Colour] = [
    (230, 159, 0),
    (86, 180, 233),
    (0, 158, 115),
    (240, 228, 66),
    (204, 121, 167),
    (213, 94, 0),
    (0, 114, 178),
]
"""The Okabe-Ito palette, which is distinguishable with every common form of colour blindness."""
_WHITE_VALUES = {1, 255, 0xFFFFFF}
"""White in 1-bit, 8-bit and RGB files. In a binary dataset all three are the same label."""
_UNKNOWN_INDEX = IGNORE_INDEX - 1
_MAX_LABELS = _UNKNOWN_INDEX - 1


def hash_label_map(classes: LabelMap) -> str:
    """Return a SHA-256 digest that detects changes to a label map, whatever file format it is stored in."""
    return hashlib.sha256(repr(classes.shape).encode() + classes.tobytes(order="F")).hexdigest()


@dataclass(frozen=True)
class MaskContents:
    """A summary of a `Mask`, without its voxels.

    Attributes:
        counts: The voxel count of each label value that occurs.
        segments: The named structures, as in `Mask`.
        rgb: Whether the values are packed colours.
        palette: The colour table of a palette image.
    """

    counts: Mapping[int, int]
    segments: SegmentTable | None
    rgb: bool
    palette: tuple[int, ...] | None

    @classmethod
    def from_mask(cls, mask: Mask) -> MaskContents:
        """Summarise `mask`, or raise `InputError` if it has more distinct values than there can be labels."""
        voxels = mask.values.ravel(order="K")
        foreground = voxels[voxels != 0]
        values, counts = np.unique(foreground, return_counts=True)
        if len(values) > _MAX_LABELS:
            raise InputError(
                f"its mask holds {len(values)} distinct values; the limit is {_MAX_LABELS}. Check that image and label "
                "are not swapped, and that the mask was not smoothed or anti-aliased."
            )
        foreground_counts = dict(zip(values.tolist(), counts.tolist(), strict=True))
        background_counts = {0: voxels.size - foreground.size} if foreground.size < voxels.size else {}
        return cls(foreground_counts | background_counts, mask.segments, mask.rgb, mask.palette)

    def to_mask(self) -> Mask:
        """Return a mask with one voxel per value, for looking up class indices with `LabelSet.encode`."""
        return Mask(np.array(list(self.counts)), self.segments, rgb=self.rgb)


class Label(BaseModel, frozen=True):
    """One structure: its value in the user's masks, its name, and its 8-bit RGB display colour."""

    value: int
    name: str
    colour: Colour


class LabelSet(BaseModel, frozen=True):
    """The labels of a segmentation dataset.

    Attributes:
        labels: The labels in class index order, background first.
        ignore_label: The mask value that is encoded as `IGNORE_INDEX`.
        rgb: Whether label values are colours, packed as 0xRRGGBB.
        palette: The colour table to write palette images with.
    """

    labels: tuple[Label, ...]
    ignore_label: int | None = None
    rgb: bool = False
    palette: tuple[int, ...] | None = None

    @classmethod
    def from_masks(cls, masks: Sequence[MaskContents], options: ReadOptions, names: Mapping[int, str]) -> LabelSet:
        """Collect the labels of all masks.

        Named segments are matched by name, not by their value in each file. The background is 0, or the most
        frequent value if 0 neither occurs nor has a name.

        Args:
            masks: The summary of each mask.
            options: Provides the ignore label.
            names: The declared label names, by value.

        Returns:
            The background, followed by the other labels in ascending order of value.

        Raises:
            InputError: If there are more labels than an 8-bit label map can hold.
        """
        rgb = any(mask.rgb for mask in masks)
        counts: Counter[int] = Counter()
        for mask in (mask for mask in masks if mask.segments is None):
            scale = 0x010101 if rgb and not mask.rgb else 1  # Packs a grey level as a colour.
            counts.update({value * scale: count for value, count in mask.counts.items()})
        counts.pop(options.ignore_label, None)  # type: ignore[arg-type]
        if counts.keys() - {0} == {1, 255} and not any({1, 255} <= mask.counts.keys() for mask in masks):
            del counts[1]  # These are 1-bit and 8-bit files with the same binary label.
        background = 0 if 0 in counts or 0 in names or not counts else counts.most_common(1)[0][0]
        table: SegmentTable = {
            value: (names.get(value, f"#{value:06x}" if rgb else str(value)), _unpack_colour(value) if rgb else None)
            for value in counts.keys() - {background}
        }
        _add_named_segments(table, masks, names)
        if len(table) > _MAX_LABELS:
            raise InputError(
                f"The masks hold {len(table)} labels; the limit is {_MAX_LABELS}. Merge some, or use --segments."
            )
        labels = [Label(value=background, name="background", colour=(0, 0, 0))]
        for index, (value, (name, colour)) in enumerate(sorted(table.items())):
            labels.append(Label(value=value, name=name, colour=colour or COLOURS[index % len(COLOURS)]))
        palette = next((mask.palette for mask in masks if mask.palette), None)
        return cls(labels=tuple(labels), ignore_label=options.ignore_label, rgb=rgb, palette=palette)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def names(self) -> list[str]:
        """The label names, in class index order."""
        return [label.name for label in self.labels]

    def to_numbered(self) -> LabelSet:
        """Replace packed colours with class indices, for file formats that have no colours."""
        labels = tuple(label.model_copy(update={"value": index}) for index, label in enumerate(self.labels))
        ignore_label = None if self.ignore_label is None else IGNORE_INDEX
        return LabelSet(labels=labels, ignore_label=ignore_label) if self.rgb else self

    def find_index(self, label: str) -> int | None:
        """Return the class index of a label given by name or value, or None if there is no such label."""
        index_by_value = {str(item.value): index for index, item in enumerate(self.labels)}
        index_by_name = {normalise_name(name): index for index, name in enumerate(self.names)}
        return (index_by_value | index_by_name).get(normalise_name(label))

    def get_index(self, label: str) -> int:
        """Return the class index of a label given by name or value, or raise `InputError` if there is none."""
        if (index := self.find_index(label)) is None:
            raise InputError(f"no mask holds the label '{label}'. {suggest_alternative(label, self.names[1:])}")
        return index

    def encode(self, mask: Mask) -> LabelMap:
        """Return the (frame, i, j, k) class indices of `mask`, with `IGNORE_INDEX` for the ignore label.

        Raises:
            InputError: If the mask has a value or a segment that is not in this set.
        """
        lookup = {label.value: index for index, label in enumerate(self.labels)}
        if mask.segments is not None:
            lookup = {0: 0} | {value: self.get_index(name) for value, (name, _) in mask.segments.items()}
        elif self.rgb and not mask.rgb:
            lookup = {value & 0xFF: index for value, index in lookup.items() if len(set(_unpack_colour(value))) == 1}
        if len(self) == 2 and self.labels[1].value in _WHITE_VALUES:
            lookup = dict.fromkeys(_WHITE_VALUES - {self.ignore_label}, 1) | lookup
        if self.ignore_label is not None:
            lookup.setdefault(self.ignore_label, IGNORE_INDEX)
        classes = np.full_like(mask.values, _UNKNOWN_INDEX, np.uint8)
        for value, index in lookup.items():
            classes[mask.values == value] = index
        if (is_unknown := classes == _UNKNOWN_INDEX).any():
            value = mask.values[is_unknown][0]
            raise InputError(f"its mask holds the value {value}. Expected one of: {', '.join(self.names)}.")
        return classes

    def decode(self, classes: LabelMap) -> NDArray[np.integer]:
        """Convert class indices of any shape to the user's label values, in the smallest integer type that fits."""
        table = np.full(IGNORE_INDEX + 1, self.ignore_label or 0)
        table[: len(self)] = [label.value for label in self.labels]
        return np.asarray(cast_to_smallest_integer(table)[classes])

    def get_drawn_as(self, case: Case, mask: Mask) -> NDArray[np.int64]:
        """Map each class to the class that represents it in a partially annotated mask.

        Args:
            case: Provides the manifest's `annotated` and `drawn_as` cells.
            mask: Provides the segments that are present, and the structures that enclose absent ones.

        Returns:
            (class,) indices: the class itself if it was annotated, otherwise the nearest annotated class that
            encloses it, otherwise background.
        """
        listed_names = self.names if mask.segments is None else [name for name, _ in mask.segments.values()]
        annotated = set(map(self.find_index, listed_names if case.annotated is None else case.annotated))
        drawn = {0} | {index for index in annotated - set(map(self.find_index, case.drawn_as)) if index}
        name_pairs = (*mask.enclosing.items(), *case.drawn_as.items())
        enclosing = {self.find_index(inner): self.find_index(outer) for inner, outer in name_pairs}
        parents = np.array([index if index in drawn else enclosing.get(index) or 0 for index in range(len(self))])
        drawn_as = np.arange(len(self))
        for _ in range(len(enclosing) + 1):  # An enclosing structure may itself be enclosed.
            drawn_as = parents[drawn_as]
        return np.where(np.isin(drawn_as, list(drawn)), drawn_as, 0)


def _add_named_segments(table: SegmentTable, masks: Sequence[MaskContents], names: Mapping[int, str]) -> None:
    """Add each new segment name to `table` under its declared value, its most frequent value, or the next free one."""
    segments = [segment for mask in masks for segment in (mask.segments or {}).items()]
    declared_values = {normalise_name(name): value for value, name in names.items()}
    added_keys = {normalise_name(name) for name, _ in table.values()}
    first_entries = {normalise_name(name): (name, colour) for _, (name, colour) in reversed(segments)}
    for (key, value), _ in Counter((normalise_name(name), value) for value, (name, _) in segments).most_common():
        if key not in added_keys:
            reserved = {0, *table, *names}
            table[declared_values.get(key, max(reserved) + 1 if value in reserved else value)] = first_entries[key]
            added_keys.add(key)


def _unpack_colour(value: int) -> Colour:
    return (value >> 16 & 0xFF, value >> 8 & 0xFF, value & 0xFF)
