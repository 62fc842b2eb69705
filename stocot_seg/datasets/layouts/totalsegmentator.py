"""The layout of TotalSegmentator: per case, images beside a `segmentations` directory of binary masks."""

from pathlib import Path

from stocot_seg.datasets.case import Case
from stocot_seg.datasets.manifest import SPLITS
from stocot_seg.io.formats import index_files_by_stem
from stocot_seg.io.tables import read_table


def list_totalsegmentator_cases(directory: Path) -> list[Case]:
    """List a case per subdirectory of `directory` that has `segmentations`, with the splits of `meta.csv` if any."""
    mask_directories, metadata = sorted(directory.glob("*/segmentations")), directory / "meta.csv"
    splits, cases = {}, []
    if mask_directories and metadata.exists():
        table = read_table(metadata, lambda keys: "image_id" in keys, "'image_id'")
        splits = {row["image_id"]: SPLITS.get(row.get("split", "").lower(), "train") for _, row in table}
    for mask_directory in mask_directories:
        case_id, files = mask_directory.parent.name, index_files_by_stem(mask_directory.parent)
        images = {stem if len(files) > 1 else "": path for stem, path in files.items()}
        cases.append(Case(case_id, images, {"": mask_directory}, split=splits.get(case_id, "train")))
    return cases
