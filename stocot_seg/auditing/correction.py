"""Classification of the errors in a flagged mask, and their minimal correction.

A label swap, a shift or a boundary bias is inverted as such, which preserves the annotator's contours. Only regions
that none of these explains are replaced by the model's prediction.
"""

import itertools
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from stocot_seg.auditing.evidence import Evidence
from stocot_seg.auditing.flagging import Verdict
from stocot_seg.auditing.measures import compute_boundary_size, find_skipped_slices, iterate_structures
from stocot_seg.core.arrays import IGNORE_INDEX, BinaryMask, LabelMap
from stocot_seg.core.geometry import Box, get_bounding_box, make_box
from stocot_seg.core.morphology import compute_centroid, dilate_mask

type Kind = Literal["missed", "extra", "wrong class", "shifted", "too wide", "too narrow", "skipped slices", "border"]

MIN_REPAIR_SUSPICION = 0.75
"""A flagged mask up to this suspicion gets its findings, but is not changed."""
MAX_SWAP_RESIDUAL, MAX_SHIFT_RESIDUAL, MAX_BIAS_RESIDUAL = 0.4, 0.6, 0.85
"""A correction is accepted if it leaves less than this fraction of the mismatch with the prediction."""
MAX_SHIFT_SAMPLES = 5000
MAX_TOLERANCE_VOXELS = 3
"""The most by which two boundaries may differ and still count as agreeing."""
MIN_REGION_CERTAINTY = 0.6
MIN_REGION_VOXELS = 4
UNREACHABLE_DISTANCE = 1e4
"""Replaces the spacing across thick slices, so that no boundary moves in that direction."""


@dataclass(frozen=True)
class Finding:
    """An error in one region of one structure.

    Attributes:
        kind: The type of error. "border" is a slight disagreement, and changes nothing.
        label: The class index of the structure.
        box: The bounding box of the region in the whole mask.
        centre: The centroid of the region, in voxel indices of the whole mask.
        voxel_count: The number of voxels in the region.
    """

    kind: Kind
    label: int
    box: Box
    centre: tuple[float, ...]
    voxel_count: int


@dataclass(frozen=True, eq=False)
class Repair:
    """The findings in one mask, and its correction.

    Attributes:
        findings: The errors, in the order of their correction.
        crop: The corrected labels within `box`.
        box: The position of `crop` in the whole mask.
    """

    findings: list[Finding]
    crop: LabelMap
    box: Box

    def applied_to(self, labels: LabelMap) -> LabelMap:
        """Return a corrected copy of the whole mask `labels`. Ignored voxels stay ignored."""
        corrected = labels.copy()
        np.copyto(corrected[self.box], self.crop, where=labels[self.box] != IGNORE_INDEX)
        return corrected


def repair_mask(evidence: Evidence, verdict: Verdict, voxel_scale: float = 1.0) -> Repair:
    """Find and correct the errors in a flagged mask.

    Args:
        evidence: The mask and the model's prediction, on the grid of the correction.
        verdict: The verdict on that mask.
        voxel_scale: The number of voxels of `evidence` along one voxel of the grid on which `verdict` was measured.
            The verdict's lengths, the tolerance and the dilation radii are multiplied by it, and the minimum region
            size by it once for each of `evidence.axes`.

    Returns:
        The findings and the corrected labels. A mask that is not flagged has no findings, and is unchanged.
    """
    if not verdict.flagged:
        return Repair([], evidence.given, evidence.box)
    corrector = _MaskCorrector(evidence, verdict, voxel_scale)
    corrector.undo_swap()
    corrector.undo_shift()
    corrector.fill_skipped_slices()
    if not corrector.findings:
        corrector.undo_bias()
    corrector.replace_regions()
    if not corrector.findings:
        label = int(verdict.log_odds.argmax())
        corrector.add_finding("border", label, (corrector.mask == label) != (evidence.predicted == label))
    crop = corrector.mask if verdict.suspicion > MIN_REPAIR_SUSPICION else evidence.given
    return Repair(corrector.findings, crop, evidence.box)


class _MaskCorrector:
    """A working copy of a mask. Each correction step updates `mask` and appends to `findings`."""

    def __init__(self, evidence: Evidence, verdict: Verdict, voxel_scale: float) -> None:
        self.evidence, self.verdict, self.voxel_scale = evidence, verdict, voxel_scale
        self.mask, self.axes = evidence.given.copy(), evidence.axes
        # Use the prediction only between structures that the model has learnt.
        learnt = verdict.learnt[evidence.given] & verdict.learnt[evidence.predicted]
        self.predicted = np.where(learnt, evidence.predicted, evidence.given)
        self.predicted[evidence.find_stray_voxels() & verdict.single_component[evidence.predicted]] = 0
        self.suspect_labels: list[int] = np.flatnonzero(verdict.log_odds > min(0, verdict.log_odds.max() - 3)).tolist()
        self.findings: list[Finding] = []

    def scale_radius(self, radius: int) -> int:
        """Convert a radius from voxels of the verdict's grid to whole voxels of the mask, at least 1."""
        return max(1, round(radius * self.voxel_scale))

    def add_finding(self, kind: Kind, label: int, region: BinaryMask, box: Box = ()) -> None:
        """Record `region` unless it is empty. It covers `box` of the crop, or by default the whole crop."""
        if region.any():
            origin = np.array([part.start for part in self.evidence.box])
            if box:
                origin += [part.start for part in box]
            region_box = get_bounding_box(region)
            bounds, region = origin + np.transpose([(part.start, part.stop) for part in region_box]), region[region_box]
            centre, voxel_count = tuple((bounds[0] + compute_centroid(region)).tolist()), int(np.count_nonzero(region))
            self.findings.append(Finding(kind, label, make_box(*bounds.tolist()), centre, voxel_count))

    def undo_swap(self) -> None:
        """Permute the foreground labels to maximise their overlap with the prediction."""
        classes, foreground = self.evidence.classes, self.mask != 0
        pair_indices = self.mask[foreground].astype(np.intp) * classes + self.predicted[foreground]
        overlaps = np.bincount(pair_indices, minlength=classes**2).reshape(classes, classes)[1:, 1:]
        _, permutation = linear_sum_assignment(overlaps + np.eye(classes - 1) / 2, maximize=True)  # Ties keep labels.
        swapped = np.concatenate([[0], permutation + 1]).astype(np.uint8)[self.mask]
        changed = swapped != self.mask
        if np.count_nonzero(changed & (swapped != self.predicted)) < MAX_SWAP_RESIDUAL * np.count_nonzero(changed):
            for label in np.unique(swapped[changed]).tolist():
                self.add_finding("wrong class", label, changed & (swapped == label))
            self.mask = swapped

    def undo_shift(self) -> None:
        """Translate the whole mask onto the prediction, by hill climbing on a sample of its foreground voxels."""
        if not self.mask.any() or not self.predicted.any():
            return
        sample = np.flatnonzero(self.mask)[:: np.count_nonzero(self.mask) // MAX_SHIFT_SAMPLES + 1].copy()
        points, labels = np.array(np.unravel_index(sample, self.mask.shape)), self.mask.flat[sample]

        @cache
        def count_matches(shift: tuple[int, ...]) -> int:
            indices = np.ravel_multi_index([*(points + np.array(shift)[:, None])], self.mask.shape, mode="clip")
            return int(np.count_nonzero(self.predicted.take(indices) == labels))

        steps = np.array(list(itertools.product(*((0, -1, 1) if size > 1 else (0,) for size in self.mask.shape))))
        centroid_shift = (compute_centroid(self.predicted != 0) - compute_centroid(self.mask != 0)).round().astype(int)
        shift = max((0,) * self.mask.ndim, tuple(centroid_shift), key=count_matches)
        while (best_shift := max(map(tuple, shift + steps), key=count_matches)) != shift:
            shift = best_shift
        if not any(shift):
            return
        shifted = ndimage.shift(self.mask, shift, order=0)
        # Predictions far from the mask are no evidence about a shift.
        nearby = dilate_mask((self.mask | shifted) != 0, self.axes, self.scale_radius(2))
        before, after = (np.count_nonzero(nearby & (mask != self.predicted)) for mask in (self.mask, shifted))
        if after < MAX_SHIFT_RESIDUAL * before:
            for label in np.unique(labels).tolist():
                self.add_finding("shifted", label, (self.mask == label) != (shifted == label))
            self.mask = shifted

    def fill_skipped_slices(self) -> None:
        """Copy the predicted structure into the slices that were left blank."""
        labels = range(1, self.evidence.classes)
        for label, box, given, predicted in iterate_structures(self.mask, self.predicted, labels):
            if skipped := find_skipped_slices(given, predicted, self.evidence.compute_certainty(box)):
                axis, indices = skipped
                region = np.zeros_like(given)
                region.swapaxes(0, axis)[indices] = predicted.swapaxes(0, axis)[indices]
                self.mask[box][region] = label
                self.add_finding("skipped slices", label, region, box)

    def undo_bias(self) -> None:
        """Move a structure's boundary with each neighbour by whole layers, until it has a correct mask's volume.

        A correct mask exceeds the prediction by the typical bias along its whole boundary. The most suspect structure
        is corrected first, and its boundaries are then fixed.
        """
        axes, labels = self.axes, sorted(self.suspect_labels, key=lambda label: -self.verdict.log_odds[label])
        sampling = [step if axis in axes else UNREACHABLE_DISTANCE for axis, step in enumerate(self.evidence.spacing)]
        typical_bias = self.verdict.typical_bias * self.voxel_scale
        corrected_labels: set[int] = set()
        for label, box, given, predicted in iterate_structures(self.mask, self.predicted, labels, self.scale_radius(3)):
            if not (given & predicted).any():
                continue
            given = ndimage.binary_propagation(given & predicted, mask=given)  # A separate component is not a bias.
            current, candidate = self.mask[box], self.mask[box].copy()
            typical_excess = typical_bias[label] * compute_boundary_size(given, predicted, axes)
            excess = np.count_nonzero(given) - np.count_nonzero(predicted) - typical_excess
            contacts = np.bincount(current[dilate_mask(given, axes) & ~given], minlength=self.evidence.classes)
            nearby = predicted & dilate_mask(given, axes, self.scale_radius(8))
            for other in set(np.flatnonzero(contacts * self.verdict.learnt).tolist()) - corrected_labels:
                neighbour = current == other
                # The net number of voxels to transfer from this structure to the neighbour.
                flow = np.count_nonzero(given & (self.predicted[box] == other)) - np.count_nonzero(neighbour & nearby)
                flow -= typical_excess * contacts[other] / contacts.sum()
                if flow * excess > 0:
                    source, target, new_label = (given, neighbour, other) if flow > 0 else (neighbour, given, label)
                    candidate[_select_nearest_layers(source, target, abs(flow), sampling)] = new_label
            before, after = (np.count_nonzero((mask == label) != predicted) for mask in (current, candidate))
            if after < MAX_BIAS_RESIDUAL * before + abs(typical_excess) and (candidate != current).any():
                self.add_finding("too wide" if excess > 0 else "too narrow", label, candidate != current, box)
                self.mask[box] = candidate
                corrected_labels.add(label)

    def find_seeds(self, tolerance: int) -> BinaryMask:
        """Mark the voxels from which `replace_regions` grows its regions.

        They are those of a structure that the mask lacks altogether, and the voxels not yet corrected that the model
        contradicts with certainty, further than `tolerance` voxels from the other version of their structure.
        """
        seeds = np.zeros(self.mask.shape, bool)
        for _, box, given, predicted in iterate_structures(self.mask, self.predicted, self.suspect_labels):
            if given.any():
                distant = given & ~dilate_mask(predicted, self.axes, tolerance)
                distant |= predicted & ~dilate_mask(given, self.axes, tolerance)
                certain = self.evidence.compute_certainty(box) > MIN_REGION_CERTAINTY
                seeds[box] |= distant & certain & (self.mask[box] == self.evidence.given[box])
            else:
                seeds[box] |= predicted
        return seeds

    def replace_regions(self) -> None:
        """Copy the prediction into each region where it is certain, and differs by more than in correct masks."""
        typical_distances = (1.5 * self.verdict.typical_error + np.abs(self.verdict.typical_bias)) * self.voxel_scale
        min_tolerance, max_tolerance = self.scale_radius(1), self.scale_radius(MAX_TOLERANCE_VOXELS)
        tolerance = min(max(min_tolerance, round(typical_distances[self.suspect_labels].max())), max_tolerance)
        all_seeds, original = self.find_seeds(tolerance), self.mask.copy()
        for old_label in np.unique(original[all_seeds]).tolist():
            seeds = all_seeds & (original == old_label)
            grown = dilate_mask(seeds, self.axes, tolerance + self.scale_radius(1))
            components, _ = ndimage.label(grown & (original == old_label) & (self.predicted != old_label))
            for component, box in enumerate(ndimage.find_objects(components), 1):
                region = components[box] == component
                votes = np.bincount(self.predicted[box][region & seeds[box]], minlength=self.evidence.classes)
                if votes.sum() < MIN_REGION_VOXELS * self.voxel_scale ** len(self.axes):
                    continue
                # Predicted classes without seeds are slivers along an annotated boundary. Keep that boundary.
                new_labels = np.where(votes, range(len(votes)), votes.argmax()).astype(np.uint8)[self.predicted[box]]
                self.mask[box][region] = new_labels[region]
                for label in np.flatnonzero(votes).tolist():
                    kind: Kind = "missed" if old_label == 0 else "extra" if label == 0 else "wrong class"
                    self.add_finding(kind, label or old_label, region & (new_labels == label), box)


def _select_nearest_layers(mask: BinaryMask, target: BinaryMask, count: float, sampling: list[float]) -> BinaryMask:
    """Select the whole layers of `mask` nearest to `target` whose total size is closest to `count` voxels.

    A layer is a set of voxels at equal distance from `target`, with `sampling` as the spacing.
    """
    # Compute distances only within `mask`: SciPy's, for the whole array, would take four times the memory.
    nearest = ndimage.distance_transform_edt(~target, sampling, return_distances=False, return_indices=True)
    squares = np.zeros(np.count_nonzero(mask))
    for axis, indices in enumerate(np.ix_(*map(range, mask.shape))):
        nearest[axis] -= indices
        squares += (nearest[axis][mask] * sampling[axis]) ** 2
    distances = np.sqrt(squares, out=squares)
    layer_distances, layer_sizes = np.unique(distances[distances < UNREACHABLE_DISTANCE], return_counts=True)
    selected = mask.copy()
    selected[mask] = distances <= [-1, *layer_distances][np.abs(np.cumsum([0, *layer_sizes]) - count).argmin()]
    return selected
