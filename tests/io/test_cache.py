"""The disk cache of training sets that exceed memory."""

from itertools import count

import numpy as np
import pytest
from builders import (
    TINY_CONFIG,
    make_block_mask,
    read_csv_rows,
    write_bar_dataset,
    write_nifti_file,
    write_volume_dataset,
)

import stocot_seg
from stocot_seg.io.cache import ArrayCache, DiskArray


def read_losses(run):
    return [float(row["loss"]) for row in read_csv_rows(run / "log.csv")]


def test_get_arrays_recomputes_only_if_file_or_parameters_change(tmp_path):
    source_path, call_numbers = write_nifti_file(tmp_path / "a.nii", make_block_mask()), count(1)

    def get_array(parameters):
        cache = ArrayCache(tmp_path / "cache")
        return cache.get_arrays([source_path], parameters, lambda: [make_block_mask() * next(call_numbers)])[0]

    assert [get_array(parameters)[:, 2:16].max() for parameters in "aab"] == [2, 2, 4]
    write_nifti_file(source_path, make_block_mask((20, 18, 17)))
    assert np.array_equal(get_array("a")[...], 3 * make_block_mask())


@pytest.mark.parametrize("task", ["masks", "classes"])
def test_train_streams_data_that_exceed_memory_and_removes_cache(tmp_path, monkeypatch, task):
    manifest = write_volume_dataset(tmp_path) if task == "masks" else write_bar_dataset(tmp_path, 20, test=0)
    stocot_seg.train(manifest, tmp_path / "in-memory", steps=20, config=TINY_CONFIG)
    monkeypatch.setattr("stocot_seg.io.cache.MAX_MEMORY_BYTES", 1000)
    steps = []
    stocot_seg.train(manifest, tmp_path / "streamed", steps=20, config=TINY_CONFIG, callbacks=[steps.append])
    training_set = steps[0].training.data.training
    assert isinstance(training_set[0].image if task == "masks" else training_set.inputs.arrays[0], DiskArray)
    # The cache stores float16.
    assert read_losses(tmp_path / "streamed") == pytest.approx(read_losses(tmp_path / "in-memory"), rel=0.05)
    assert not (tmp_path / "streamed" / "cache").exists()
