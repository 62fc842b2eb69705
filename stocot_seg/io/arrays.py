"""Files that hold many samples along their first axis: NumPy, HDF5, MNIST's IDX and CIFAR's batches."""

import gzip
import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from stocot_seg.core.errors import wrap_read_errors

_FILE_NAME_PATTERN = r".*\.(npy|npz|h5|hdf5|bin)|.*ubyte(\.gz)?|data_batch_\d|test_batch|train|test"
_CIFAR_SHAPE = (3, 32, 32)


def is_array_file(path: Path) -> bool:
    """Return whether the name of `path` is that of a file that `open_arrays` reads."""
    return bool(re.fullmatch(_FILE_NAME_PATTERN, path.name, re.IGNORECASE))


def open_arrays(path: Path) -> Mapping[str, Any]:
    """Open the arrays of a file, lazily if its format allows.

    Returns:
        The arrays by name; the name is empty in formats that hold a single array. Colour is the last axis.

    Raises:
        InputError: If the file cannot be parsed.
    """
    suffix = path.suffix.lower()
    with wrap_read_errors(path, "a file of arrays"):
        if suffix in (".npy", ".npz"):
            content = np.load(path, mmap_mode="r")
            return {"": content} if isinstance(content, np.ndarray) else content
        if suffix in (".h5", ".hdf5"):
            import h5py

            return dict(h5py.File(path))
        return {"": _read_idx(path)} if "ubyte" in path.name.lower() else _read_cifar_batch(path)


def read_plain_pickle(path: Path) -> Any:
    """Read a pickle of built-in containers, text and arrays only, as an unrestricted pickle can run any code.

    Raises:
        InputError: If the file is damaged, or refers to any other class or function.
    """
    with wrap_read_errors(path, "one of CIFAR's files"), path.open("rb") as file:
        return _RestrictedUnpickler(file, encoding="latin1").load()


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Resolve only the globals that NumPy arrays need, under their NumPy 1 or NumPy 2 names."""
        allowed = r"numpy\.(ndarray|dtype|_?core\.(multiarray\._reconstruct|numeric\._frombuffer))|_codecs\.encode"
        if not re.fullmatch(allowed, f"{module}.{name}"):
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return super().find_class(module.replace("numpy.core", "numpy._core"), name)


def _read_idx(path: Path) -> np.ndarray:
    content = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    if content[:3] != b"\0\0\x08":
        raise ValueError("it is not an IDX file of bytes")
    shape = np.frombuffer(content, ">u4", content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape.tolist())


def _read_cifar_batch(path: Path) -> dict[str, np.ndarray]:
    if path.suffix.lower() == ".bin":
        label_bytes = 1 if "batch" in path.name.lower() else 2  # CIFAR-100 has a coarse label before the fine one
        records = np.fromfile(path, np.uint8).reshape(-1, label_bytes + np.prod(_CIFAR_SHAPE))
        pixels, labels = records[:, label_bytes:], records[:, label_bytes - 1]
    else:
        batch = {key.decode() if isinstance(key, bytes) else key: item for key, item in read_plain_pickle(path).items()}
        pixels, labels = batch["data"], np.array(batch.get("fine_labels") or batch["labels"])
    return {"images": pixels.reshape(-1, *_CIFAR_SHAPE).transpose(0, 2, 3, 1), "labels": labels}
