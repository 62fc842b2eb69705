"""The PatchCamelyon dataset of histopathology patches, as HDF5 files or in the layout of its Kaggle competition."""

from pathlib import Path

from stocot_seg.core.errors import InputError
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.layouts.array_benchmarks import generate_array_cases
from stocot_seg.datasets.layouts.file_search import find_label_file, match_files
from stocot_seg.datasets.manifest import SPLITS
from stocot_seg.io.arrays import open_arrays
from stocot_seg.io.tables import read_table


def list_patch_camelyon_cases(files: list[Path]) -> list[Case]:
    """List the cases of the HDF5 files among `files`, or raise `InputError` if one is compressed or lacks labels."""
    cases: list[Case] = []
    for path, match in match_files(files, r"(camelyonpatch_level_2_split_(train|valid|test))_x\.h5(\.gz)?"):
        if not match[3]:
            labels = open_arrays(find_label_file(path, files, rf"{match[1]}_y\.h5"))["y"][:]
            cases += generate_array_cases(path, "x/", match[2], SPLITS[match[2]], labels)
        elif not path.with_suffix("").exists():
            raise InputError(f"{path}: is compressed. Decompress it with gunzip.")
    return cases


def list_kaggle_cases(directory: Path) -> list[Case]:
    """List the TIFF patches of the Kaggle competition in `directory`. Its test patches have no labels."""
    if not (directory / "train_labels.csv").is_file() or not any(directory.glob("train/*.tif")):
        return []
    rows = read_table(directory / "train_labels.csv", lambda keys: {"id", "label"} <= set(keys), "'id' and 'label'")
    cases = [Case(row["id"], {"": directory / f"train/{row['id']}.tif"}, classes={"": row["label"]}) for _, row in rows]
    test_paths = sorted(directory.glob("test/*.tif"))
    return cases + [Case(path.stem, {"": path}, split="test", classes={"": ""}) for path in test_paths]
