"""`audit` and scoring passes on a data set of mixed resolutions."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from audit_builders import FINE_CASE_COUNT, make_mixed_resolution_cases, save_nnunet_probabilities
from builders import make_scan, read_voxels, write_manifest_rows, write_nifti_file

import stocot_seg
from stocot_seg.auditing.flagging import Verdict, compute_verdicts
from stocot_seg.faults.phantoms import generate_heart_phantom

SHIFT_VOXELS = (9, -7)
"""Planted in the first case. Odd, so that the shift cannot be undone on the grid of the coarse cases."""


class TrainedRun(NamedTuple):
    directory: Path
    clean_masks: list[np.ndarray]
    final_verdicts: list[Verdict]


def write_case(directory, index, image, mask, spacing_mm):
    affine = np.diag([spacing_mm, spacing_mm, spacing_mm, 1])
    return {
        "id": f"case{index}",
        "image": write_nifti_file(directory / f"image{index}.nii", image, affine),
        "label": write_nifti_file(directory / f"label{index}.nii", mask, affine),
    }


def count_wrong_voxels(audit_directory, clean_masks):
    corrected = (read_voxels(audit_directory / "corrected" / f"case{index}.nii") for index in range(len(clean_masks)))
    return [np.count_nonzero(actual != expected) for actual, expected in zip(corrected, clean_masks, strict=True)]


def get_flagged_ids(audit):
    return [row["id"] for row in audit.cases if row["flagged"]]


@pytest.fixture(scope="module", params=[1.0, 1.3], ids=["fine cases resampled", "all cases resampled"])
def trained_run(request, tmp_path_factory):
    """A run on 24 hearts at 1 mm or 0.5 mm, with the verdicts of a scoring pass of its final networks."""
    directory, rows, clean_masks, verdicts = tmp_path_factory.mktemp("resolutions"), [], [], []
    for index in range(24):
        size = 128 if index < FINE_CASE_COUNT else 64
        image, mask = (array[..., None] for array in generate_heart_phantom(np.random.default_rng(index), size))
        given_mask = mask if index else np.roll(mask, SHIFT_VOXELS, axis=(0, 1))
        rows.append(write_case(directory, index, image, given_mask, spacing_mm=64 / size))
        clean_masks.append(mask)

    def record_verdicts(*args):
        verdicts[:] = compute_verdicts(*args)
        return verdicts

    def run_final_scoring_pass(step):
        if step.training.progress == 1:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr("stocot_seg.auditing.masks.compute_verdicts", record_verdicts)
                step.training.data.run_scoring_pass(step.training.learners, caution=0, correct=False)

    config = {"plan": {"widths": [8, 16, 16], "batch": 4, "spacing": [request.param] * 2}, "precision": "float32"}
    manifest = write_manifest_rows(directory, rows)
    stocot_seg.train(manifest, directory / "run", steps=300, config=config, callbacks=[run_final_scoring_pass])
    return TrainedRun(directory / "run", clean_masks, verdicts)


@pytest.mark.parametrize("shift", [(0, 0), SHIFT_VOXELS], ids=["no fault", "shifted fine mask"])
def test_audit_with_probabilities_changes_only_wrong_masks(tmp_path, shift):
    cases, rows = make_mixed_resolution_cases(), []
    (tmp_path / "scores").mkdir()
    for index, (mask, probabilities, spacing_mm) in enumerate(cases):
        given_mask = mask if index else np.roll(mask, shift, axis=(1, 2))
        rows.append(write_case(tmp_path, index, make_scan(mask, index), given_mask, spacing_mm))
        save_nnunet_probabilities(tmp_path / "scores" / f"case{index}", probabilities.astype(np.float32))
    audit = stocot_seg.audit(write_manifest_rows(tmp_path, rows), tmp_path / "audit", probabilities=tmp_path / "scores")
    assert get_flagged_ids(audit) == (["case0"] if any(shift) else [])
    assert audit.summary["kinds"] == ({"shifted": 1} if any(shift) else {})
    assert count_wrong_voxels(tmp_path / "audit", [mask for mask, _, _ in cases]) == [0] * len(cases)


def test_audit_of_run_changes_only_wrong_masks(trained_run, tmp_path):
    audit = stocot_seg.audit(trained_run.directory, tmp_path / "audit")
    assert get_flagged_ids(audit) == ["case0"]
    assert audit.summary["kinds"] == {"shifted": 1}
    assert not any(count_wrong_voxels(tmp_path / "audit", trained_run.clean_masks)[1:])


def test_audit_of_run_removes_most_of_shift_on_fine_grid(trained_run, tmp_path):
    """The rest depends on the trained networks. With exact probabilities, as above, no wrong voxel remains."""
    stocot_seg.audit(trained_run.directory, tmp_path / "audit")
    clean_mask = trained_run.clean_masks[0]
    planted_count = np.count_nonzero(np.roll(clean_mask, SHIFT_VOXELS, axis=(0, 1)) != clean_mask)
    assert count_wrong_voxels(tmp_path / "audit", [clean_mask])[0] < 0.2 * planted_count


def test_scoring_pass_and_audit_give_same_verdicts_when_plan_resamples(trained_run, tmp_path):
    rows = {row["id"]: row for row in stocot_seg.audit(trained_run.directory, tmp_path / "audit").cases}
    assert len(trained_run.final_verdicts) == len(rows)
    for index, verdict in enumerate(trained_run.final_verdicts):
        assert bool(rows[f"case{index}"]["flagged"]) == verdict.flagged
        # Nearest-neighbour rounding differs between the two: by up to 0.02 at 1 mm, and 0.044 at 1.3 mm.
        assert rows[f"case{index}"]["suspicion"] == pytest.approx(verdict.suspicion, abs=0.05)
