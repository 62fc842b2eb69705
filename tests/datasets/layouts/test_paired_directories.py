"""Image and mask directories, nnU-Net and the Decathlon."""

import json

import numpy as np
import pytest
from builders import make_block_mask, make_scan, write_nifti_file

import stocot_seg
from stocot_seg import InputError
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.segmentation.statistics import collect_statistics


def test_images_and_masks_are_paired_by_name(tmp_path):
    for name in ("a", "b"):
        write_nifti_file(tmp_path / "Images" / f"{name}.nii.gz", make_scan(make_block_mask()))
        write_nifti_file(tmp_path / "masks" / f"{name}_seg.nii", make_block_mask())
    write_nifti_file(tmp_path / "masks" / "c.nii", make_block_mask())
    (tmp_path / "Images" / "._a.nii.gz").write_text("macOS")
    dataset = open_dataset(tmp_path)
    assert [(case.id, case.labels[""].name) for case in dataset.cases] == [("a", "a_seg.nii"), ("b", "b_seg.nii")]
    assert "c.nii: has no image" in dataset.problems[0]


def test_nnunet_layout_provides_splits_labels_and_modalities(tmp_path):
    for seed, name in enumerate(["Tr/a_1_0000", "Tr/a_1_0001", "Ts/b_2_0000", "Ts/b_2_0001"]):
        write_nifti_file(tmp_path / f"images{name}.nii.gz", make_scan(make_block_mask(), seed))
    write_nifti_file(tmp_path / "labelsTr" / "a_1.nii.gz", make_block_mask())
    description = {"channel_names": {"0": "CT", "1": "PET"}, "labels": {"background": 0, "lesion": 1, "ignore": 2}}
    (tmp_path / "dataset.json").write_text(json.dumps(description))
    result = stocot_seg.check(tmp_path)
    assert not result.problems
    assert (result.found["cases"], result.found["labels"]) == ("1 train, 1 test", "lesion (in 1)")
    ct_window, pet_normalisation = result.settings.plan.normalisation
    assert (ct_window[0] < 100 < 130 < ct_window[1], pet_normalisation) == (True, "z-score")


def test_decathlon_description_declares_fourth_axis_as_channels(tmp_path):
    write_nifti_file(
        tmp_path / "imagesTr" / "a.nii.gz",
        np.stack([make_scan(make_block_mask(), index) for index in range(5)], axis=-1),
    )
    write_nifti_file(tmp_path / "labelsTr" / "a.nii.gz", make_block_mask())
    with pytest.raises(InputError, match=r"5 volumes and its mask one.*'frame' column.*fourth_axis"):
        collect_statistics(open_dataset(tmp_path))
    description = {"modality": dict(enumerate("abcde")), "labels": {"0": "background", "1": "edema", "2": "core"}}
    (tmp_path / "dataset.json").write_text(json.dumps(description))
    statistics = collect_statistics(open_dataset(tmp_path)).require_valid()
    assert (len(statistics.channels), statistics.labels.names) == (5, ["background", "edema", "core"])
