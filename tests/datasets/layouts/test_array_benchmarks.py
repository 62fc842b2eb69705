"""MNIST, CIFAR and MedMNIST."""

import gzip
import os
import pickle

import numpy as np
import pytest
from builders import make_bar_images, read_csv_rows
from dataset_builders import list_case_rows, read_sample

import stocot_seg
from stocot_seg import InputError
from stocot_seg.datasets.layouts import open_dataset

CIFAR_PIXELS = np.random.default_rng(0).integers(0, 255, (2, 3072), np.uint8)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_mnist_layout_reads_plain_and_gzipped_idx_files(tmp_path, suffix):
    pixels = make_bar_images([0, 1])
    for prefix in ("train", "t10k"):
        for name, array in (("images-idx3", pixels), ("labels-idx1", np.uint8([7, 2]))):
            content = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
            (tmp_path / f"{prefix}-{name}-ubyte{suffix}").write_bytes(gzip.compress(content) if suffix else content)
    assert list_case_rows(tmp_path)[1:3] == [("train-1", "train", "2"), ("test-0", "test", "7")]
    assert np.array_equal(read_sample(tmp_path, 1).array[0], pixels[1])


@pytest.mark.parametrize("is_binary", [True, False])
@pytest.mark.parametrize("is_cifar100", [True, False])
def test_cifar_layout_reads_binary_and_pickle_batches(tmp_path, is_binary, is_cifar100):
    label_prefix = "fine_" * is_cifar100
    for name in ("train", "test") if is_cifar100 else ("data_batch_1", "test_batch"):
        if is_binary:
            np.hstack([np.uint8([[0, 1], [0, 0]])[:, 1 - is_cifar100 :], CIFAR_PIXELS]).tofile(tmp_path / f"{name}.bin")
        else:
            (tmp_path / name).write_bytes(
                pickle.dumps({"data": CIFAR_PIXELS, f"{label_prefix}labels": [1, 0]}, protocol=2)
            )
    if is_binary:
        (tmp_path / ("fine_label_names.txt" if is_cifar100 else "batches.meta.txt")).write_text("ant\nbee\n\n")
    else:
        (tmp_path / ("meta" if is_cifar100 else "batches.meta")).write_bytes(
            pickle.dumps({f"{label_prefix}label_names": ["ant", "bee"]})
        )
    assert sorted(row[1:] for row in list_case_rows(tmp_path)) == [
        (split, name) for split in ("test", "train") for name in ("ant", "bee")
    ]
    assert list_case_rows(tmp_path)[0][2] == "bee"
    assert np.array_equal(read_sample(tmp_path, 1).array.ravel(), CIFAR_PIXELS[1])


def test_cifar_pickle_is_rejected_without_executing_code(tmp_path):
    class MkdirPayload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for name in ("data_batch_1", "batches.meta"):
        (tmp_path / name).write_bytes(pickle.dumps(MkdirPayload()))
    with pytest.raises(InputError, match="asks to run"):
        open_dataset(tmp_path)
    assert not (tmp_path / "made").exists()


def test_medmnist_layout_reads_volumes_and_multi_label_findings(tmp_path):
    arrays = {"train_images": np.zeros((1, 28, 28, 28), np.uint8), "train_labels": np.eye(1, 14, 2, dtype=np.uint8)}
    np.savez(tmp_path / "chestmnist.npz", **arrays)
    assert read_sample(tmp_path / "chestmnist.npz").array.shape == (1, 28, 28, 28)
    assert [name for name, cell in open_dataset(tmp_path).cases[0].classes.items() if cell == "1"] == ["effusion"]


def test_noise_on_medmnist_preserves_samples_and_test_labels(real_data, tmp_path):
    source = real_data / "medmnist" / "retinamnist.npz"
    noisy = stocot_seg.noise(source, tmp_path / "noisy", kind="uniform", rate=0.25)
    changed_splits = [
        before[1]
        for before, after in zip(list_case_rows(source), list_case_rows(noisy), strict=True)
        if before != after
    ]
    assert (len(changed_splits), set(changed_splits)) == (300, {"train", "validation"})
    assert sum(row["fault"] == "uniform" for row in read_csv_rows(tmp_path / "noisy" / "answers.csv")) == 300
    assert np.array_equal(read_sample(noisy, 1500).array, read_sample(source, 1500).array)
