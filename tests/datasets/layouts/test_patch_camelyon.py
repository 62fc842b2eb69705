"""PatchCamelyon."""

import h5py
import numpy as np
from builders import write_raster_file
from dataset_builders import list_case_rows, read_sample


def test_patch_camelyon_layout_reads_hdf5_and_kaggle_files(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (2, 96, 96, 3), np.uint8)
    for key, array in (("x", pixels), ("y", np.uint8([1, 0]).reshape(2, 1, 1, 1))):
        with h5py.File(tmp_path / f"camelyonpatch_level_2_split_valid_{key}.h5", "w") as file:
            file[key] = array
    assert list_case_rows(tmp_path) == [("valid-0", "validation", "1"), ("valid-1", "validation", "0")]
    assert np.array_equal(read_sample(tmp_path, 1).array, pixels[1].transpose(2, 0, 1))
    for name in ("train/ab.tif", "test/cd.tif"):
        write_raster_file(tmp_path / "kaggle" / name, pixels[0])
    (tmp_path / "kaggle" / "train_labels.csv").write_text("id,label\nab,1\n")
    assert list_case_rows(tmp_path / "kaggle") == [("ab", "train", "1"), ("cd", "test", "")]
