"""Time of surface distances, DICOM reading and `check` on generated data, against baselines."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
import SimpleITK as sitk  # noqa: N813
import torch
from harness import describe_machine, get_data_directory, measure_command, measure_seconds, print_table
from medpy.metric import binary
from monai.metrics import compute_average_surface_distance, compute_hausdorff_distance
from monai.metrics.utils import get_edge_surface_distance
from scipy import ndimage

import stocot_seg
from stocot_seg.io.formats import read_volume

CHECK_CASE_COUNTS = (200, 2000)
DICOM_SERIES = (
    ("dcmqi/ct-3slice/01.dcm", 30),
    ("dcmqi/ct-3slice/01.dcm", 300),
    ("pydicom_data/693_J2KR.dcm", 30),
    ("dcmqi/24x38x3/image/IMG0001.dcm", 300),
)
"""The file that each series repeats, and the number of slices."""


def create_organ_mask(seed: int) -> np.ndarray:
    """Return an irregular ellipsoid, between a kidney and a liver in size, in 120×384×384 voxels."""
    z, y, x = np.ogrid[:120, :384, :384]
    perturbation = ndimage.zoom(np.random.default_rng(seed).standard_normal((8, 16, 16)), (15, 24, 24), order=1)
    return ((z - 60) / 30) ** 2 + ((y - 170) / 70) ** 2 + ((x - 200) / 55) ** 2 + 0.1 * perturbation < 1


def benchmark_distances() -> None:
    masks, spacing = (create_organ_mask(0), create_organ_mask(1)), (2.0, 0.8, 0.8)
    batches = [torch.from_numpy(mask)[None, None] for mask in masks]

    def run_monai_metrics() -> None:
        options = {"include_background": True, "spacing": spacing}
        compute_hausdorff_distance(*batches, **options)
        compute_hausdorff_distance(*batches, percentile=95, **options)
        compute_average_surface_distance(*batches, symmetric=True, **options)

    def run_monai_single_pass() -> object:
        _, directed, _ = get_edge_surface_distance(*map(torch.from_numpy, masks), spacing=spacing, symmetric=True)
        pooled = torch.cat(directed)
        return pooled.max(), max(distances.quantile(0.95) for distances in directed), pooled.mean()

    def run_medpy_metrics() -> None:
        for compute_metric in (binary.hd, binary.hd95, binary.assd):
            compute_metric(*masks, spacing)

    timings = {
        "stocot-seg": measure_seconds(lambda: stocot_seg.surface_distances(*masks, spacing)),
        "MONAI": measure_seconds(run_monai_metrics),
        "MONAI's inner function, once": measure_seconds(run_monai_single_pass),
        "MedPy": measure_seconds(run_medpy_metrics, 1),
    }
    rows = [[name, seconds, f"{seconds / timings['stocot-seg']:.1f}"] for name, seconds in timings.items()]
    print_table(["HD, HD95 and ASSD", "s", "relative time"], rows)


def read_series_with_itk(directory: Path) -> np.ndarray:
    return sitk.GetArrayFromImage(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(directory))))


def benchmark_dicom(directory: Path) -> None:
    rows: list[list[object]] = []
    for name, slice_count in DICOM_SERIES:
        file = pydicom.dcmread(get_data_directory() / "formats" / name)
        series_directory = directory / f"series{len(rows)}"
        series_directory.mkdir()
        for index in range(slice_count):
            file.SOPInstanceUID, file.ImagePositionPatient = pydicom.uid.generate_uid(), [0, 0, index]
            file.save_as(series_directory / f"{index}.dcm")
        description = f"{slice_count} × {file.Rows}×{file.Columns}, {file.file_meta.TransferSyntaxUID.name}"
        timings = [measure_seconds(partial(reader, series_directory)) for reader in (read_volume, read_series_with_itk)]
        rows.append([description, *timings])
    print_table(["DICOM series", "stocot-seg, s", "SimpleITK, s"], rows)


def benchmark_check(directory: Path) -> None:
    rows: list[list[object]] = []
    for case_count in CHECK_CASE_COUNTS:
        manifest = stocot_seg.write_phantoms(directory / str(case_count), training=case_count, test=0)
        cost = measure_command("check", manifest)
        rows.append([case_count, *cost, measure_seconds(partial(stocot_seg.check, manifest))])
    print_table(["check, cases", "command, s", "command, MB", "function, s"], rows)


def main() -> None:
    print(describe_machine())
    with TemporaryDirectory() as directory:
        benchmark_check(Path(directory))
        benchmark_dicom(Path(directory))
    benchmark_distances()


if __name__ == "__main__":
    main()
