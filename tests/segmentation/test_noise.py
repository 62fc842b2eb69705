import numpy as np
import pytest
from builders import make_block_mask, read_csv_rows, read_voxels, write_volume_dataset

import stocot_seg
from stocot_seg import InputError
from stocot_seg.faults.masks import MASK_FAULTS

CLEAN_MASK = np.pad(make_block_mask(values=(3, 8)), 8)


def run_noise(directory, kind, mask=CLEAN_MASK, seed=0, rate=0.5, output_name="out", **columns):
    """Add noise to six copies of `mask`, and return the resulting masks and the kind of fault in each."""
    manifest, output_directory = write_volume_dataset(directory, 6, mask, np.eye(4), **columns), directory / output_name
    rows = read_csv_rows(stocot_seg.noise(manifest, output_directory, kind=kind, rate=rate, seed=seed))
    masks = [read_voxels(output_directory / row["label"]) for row in rows]
    return masks, [row["fault"] for row in read_csv_rows(output_directory / "answers.csv")]


def has_only_empty_or_unchanged_slices(mask):
    pairs = zip(mask.T, CLEAN_MASK.T, strict=True)
    return all(not plane.any() or np.array_equal(plane, clean_plane) for plane, clean_plane in pairs)


@pytest.mark.parametrize("kind", [*MASK_FAULTS, "mix"])
def test_noise_records_exactly_the_changed_masks(tmp_path, kind):
    masks, faults = run_noise(tmp_path, kind)
    assert [not np.array_equal(mask, CLEAN_MASK) for mask in masks] == [fault != "none" for fault in faults]
    assert faults.count("none") == 3
    assert set(faults) <= {"none", *(MASK_FAULTS if kind == "mix" else [kind])}
    assert set(np.unique(masks)) == {0, 3, 8}


@pytest.mark.parametrize(
    ("kind", "check_invariant"),
    [
        ("dilation", lambda mask: mask[CLEAN_MASK > 0].all()),
        ("extra", lambda mask: np.array_equal(mask[CLEAN_MASK > 0], CLEAN_MASK[CLEAN_MASK > 0])),
        ("erosion", lambda mask: not mask[CLEAN_MASK == 0].any()),
        ("shift", lambda mask: np.array_equal(np.bincount(mask.ravel()), np.bincount(CLEAN_MASK.ravel()))),
        ("missing", lambda mask: len(np.unique(mask)) == 2),
        ("swap", lambda mask: np.array_equal(mask, np.where(CLEAN_MASK, 11 - CLEAN_MASK, 0))),
        ("skip", has_only_empty_or_unchanged_slices),
    ],
)
def test_noise_satisfies_the_invariant_of_its_kind(tmp_path, kind, check_invariant):
    masks, _ = run_noise(tmp_path, kind, rate=1)
    assert all(map(check_invariant, masks))


def test_noise_is_determined_by_seed(tmp_path):
    masks, same_seed_masks, other_seed_masks = (
        run_noise(tmp_path, "mix", seed=seed, output_name=name)[0] for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert np.array_equal(masks, same_seed_masks)
    assert not np.array_equal(masks, other_seed_masks)


def test_noise_skips_test_and_trusted_cases(tmp_path):
    _, faults = run_noise(tmp_path, "swap", rate=1, split=["test", "", "", "", "", ""], trusted="010000")
    assert faults == ["none", "none", *["swap"] * 4]


def test_papillary_noise_merges_muscle_into_pool_if_faulty_else_into_myocardium(tmp_path):
    heart = make_block_mask()
    heart[3:5, 4:6, 2:9] = 3
    masks, faults = run_noise(tmp_path, "papillary", heart)
    assert faults.count("papillary") == 3
    for mask, fault in zip(masks, faults, strict=True):
        assert np.array_equal(mask, np.where(heart == 3, 1 if fault == "papillary" else 2, heart))


def test_noise_rejects_inapplicable_kind(tmp_path):
    with pytest.raises(InputError, match="changes none of its masks"):
        run_noise(tmp_path, "swap", make_block_mask(values=(1, 1)))
