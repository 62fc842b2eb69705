"""Masks with planted errors, and a model that is correct except for noise at its boundaries."""

from functools import cache

import numpy as np
from builders import make_scan, write_manifest_rows, write_nifti_file
from scipy import ndimage

from stocot_seg import Evidence, audit_cases
from stocot_seg.io.output import escape_file_stem

CASE_IDS = ["<b>x</b>", "=1+1", "../x", *(f"case{index}" for index in range(3, 12))]
AFFINE = np.array([[0, 0, -1, 9], [0, 1, 0, 8], [-2, 0, 0, 7], [0, 0, 0, 1.0]])
FINE_CASE_COUNT = 3
"""How many cases of a data set of mixed resolutions have half the spacing of the others."""


def make_organ_mask(seed, shape=(22, 36, 40)):
    """An ellipsoid of class 1 in a shell of class 2."""
    rng = np.random.default_rng(seed)
    centre = np.array(shape) / 2 + rng.uniform(-1, 1, 3)
    radius = np.linalg.norm((np.moveaxis(np.indices(shape), 0, -1) - centre) * [1.6, 1, 1], axis=-1)
    radius += rng.uniform(-1, 1)
    return np.select([radius < 7, radius < 12], [1, 2], 0).astype(np.uint8)


def make_probabilities(mask, seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((3, *mask.shape)), (0, 2, 2, 2))
    scores = np.exp(12 * ndimage.gaussian_filter(np.eye(3)[mask].transpose(3, 0, 1, 2), (0, 1, 1, 1)) + 25 * noise)
    return scores / scores.sum(axis=0)


def widen_shell(mask, layers=2):
    return np.where((mask == 0) & (ndimage.distance_transform_edt(mask == 0) <= layers), 2, mask)


def replace_voxels(mask, index, value):
    mask = mask.copy()
    mask[index] = value
    return mask


FAULTS = {
    "missed": lambda mask: replace_voxels(mask, mask == 2, 0),
    "extra": lambda mask: replace_voxels(mask, np.s_[2:12, :8, :8], 1),
    "wrong class": lambda mask: np.array([0, 2, 1], np.uint8)[mask],
    "shifted": lambda mask: np.roll(mask, (3, -2), axis=(1, 2)),
    "too wide": widen_shell,
    "too narrow": lambda mask: replace_voxels(mask, ndimage.distance_transform_edt(mask) <= 2, 0),
    "skipped slices": lambda mask: replace_voxels(mask, 9, 0),
}
CLEAN_MASKS = [make_organ_mask(seed) for seed in range(30)]
CLEAN_PROBABILITIES = [make_probabilities(mask, seed) for seed, mask in enumerate(CLEAN_MASKS)]
MIXED_MASKS = [plant(mask) for plant, mask in zip(FAULTS.values(), CLEAN_MASKS, strict=False)]
MIXED_MASKS += CLEAN_MASKS[len(FAULTS) :]


def run_audit(masks, probabilities=CLEAN_PROBABILITIES, drawn_as=None, **options):
    evidence = (Evidence.of(*pair, drawn_as=drawn_as) for pair in zip(masks, probabilities, strict=True))
    return list(audit_cases(evidence, **options))


@cache
def audit_mixed_masks():
    """The audits of `MIXED_MASKS`: one mask with each of `FAULTS`, then clean masks."""
    return run_audit(MIXED_MASKS)


def save_nnunet_probabilities(stem, probabilities):
    np.savez(f"{stem}.npz", probabilities=probabilities.transpose(0, 3, 2, 1))


def write_audit_dataset(directory, save_probabilities=save_nnunet_probabilities):
    """Write twelve scans with two axes of equal length, and `directory / "scores"`. The first three masks are wrong."""
    faults = [lambda mask: replace_voxels(mask, np.s_[24:26], 0), FAULTS["shifted"], FAULTS["missed"]]
    rows = []
    (directory / "scores").mkdir()
    for index, case_id in enumerate(CASE_IDS):
        clean = np.roll(make_organ_mask(index, (40, 36, 40)), 6, axis=0)
        mask = faults[index](clean) if index < len(faults) else clean
        paths = {
            column: write_nifti_file(directory / f"{column}{index}.nii.gz", array, AFFINE)
            for column, array in (("image", make_scan(clean, index)), ("label", mask * 10))
        }
        rows.append({"id": case_id, **paths, "annotator": "AB"[index > 3], "birth date": f"19{50 + index % 2}-01-01"})
        probabilities = make_probabilities(clean, index).astype(np.float32)
        save_probabilities(directory / "scores" / escape_file_stem(case_id), probabilities)
    return write_manifest_rows(directory, rows)


def upsample_channels(array):
    """Double the resolution of (channel, ...) by linear interpolation, over the same field of view."""
    return np.stack([ndimage.zoom(channel, 2, order=1, mode="nearest", grid_mode=True) for channel in array])


def upsample_mask(mask):
    """Double the resolution of a mask of three classes, with smooth boundaries."""
    return upsample_channels(np.stack([mask == label for label in range(3)]) * 1.0).argmax(axis=0).astype(np.uint8)


def make_mixed_resolution_cases():
    """Return 12 correct masks with their probabilities and spacings. The first `FINE_CASE_COUNT` are upsampled.

    The model predicts the shell 1 mm too wide: one voxel in the coarse cases, and two in the fine ones.
    """
    cases = [(mask, make_probabilities(widen_shell(mask, 1), seed), 1.0) for seed, mask in enumerate(CLEAN_MASKS[:12])]
    fine_cases = [(upsample_mask(mask), upsample_channels(scores), 0.5) for mask, scores, _ in cases[:FINE_CASE_COUNT]]
    return fine_cases + cases[FINE_CASE_COUNT:]
