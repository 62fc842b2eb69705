"""Training on time series and on masks with an ignore label."""

import numpy as np
from builders import TINY_CONFIG, make_block_mask, read_voxels, write_volume_dataset

import stocot_seg


def test_cine_trains_on_labelled_frames_and_is_written_in_4d(tmp_path):
    labels = np.stack([make_block_mask() * (frame in (0, 2)) for frame in range(4)], axis=-1)
    manifest, examples = write_volume_dataset(tmp_path, 1, labels), []
    stocot_seg.train(
        manifest,
        tmp_path / "run",
        steps=1,
        config=TINY_CONFIG,
        callbacks=[lambda step: examples.extend(step.training.data.training)],
    )
    assert [(example.image.shape[0], example.labels.max()) for example in examples] == [(1, 2), (1, 2)]
    assert read_voxels(stocot_seg.predict(tmp_path / "run", manifest, tmp_path / "pred")["case0"]).shape == labels.shape
    assert {row["frame"] for row in stocot_seg.evaluate(tmp_path / "pred", manifest).cases} == {1, 3}
    stocot_seg.audit(tmp_path / "run", tmp_path / "audit")
    assert np.array_equal(read_voxels(tmp_path / "audit" / "corrected" / "case0.nii.gz"), labels)


def test_ignore_label_of_run_applies_to_audit_and_evaluate(tmp_path):
    manifest = write_volume_dataset(tmp_path, 1, make_block_mask(values=(1, 255)))
    stocot_seg.train(manifest, tmp_path / "run", steps=1, config=TINY_CONFIG | {"data": {"ignore_label": 255}})
    stocot_seg.predict(tmp_path / "run", manifest, tmp_path / "pred")
    stocot_seg.audit(tmp_path / "run", tmp_path / "audit")
    assert [row["label"] for row in stocot_seg.evaluate(tmp_path / "pred", manifest).cases] == ["1"]
    assert np.array_equal(
        read_voxels(tmp_path / "audit" / "corrected" / "case0.nii.gz"), make_block_mask(values=(1, 255))
    )
    assert stocot_seg.evaluate(tmp_path / "audit" / "corrected", manifest).dice == 1
