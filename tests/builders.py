"""Builders and readers of small arrays and files for tests."""

import csv

import nibabel as nib
import numpy as np
import torch
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, RTStructureSetStorage, generate_uid
from safetensors.torch import load_file

from stocot_seg.core.settings import ReadOptions
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.scans import read_labelled_scan

TINY_CONFIG = {"plan": {"widths": [4, 4, 4], "batch": 2}}
"""Settings for runs that must complete but need not converge."""

OBLIQUE_AFFINE = np.array([[0, -0.8, 0.9, 12.5], [0.7, 0, 0, -31.25], [0, 0.6, 1.2, 7], [0, 0, 0, 1]])


def make_block_mask(shape=(20, 18, 16), values=(1, 2)):
    """Return a mask of two boxes with the labels `values`, which is asymmetric under flips and swaps of axes."""
    mask = np.zeros(shape, np.int16)
    mask[2:7, 3:11, ...], mask[9:15, 5:9, ...] = values
    if len(shape) == 3 and shape[2] > 4:
        mask[..., :1] = mask[..., -3:] = 0
    return mask


def make_scan(mask, seed=0):
    """Return a float32 image with seeded noise, 100 brighter where `mask` is non-zero."""
    return ((mask != 0) * 100 + np.random.default_rng(seed).uniform(0, 30, mask.shape)).astype(np.float32)


def write_nifti_file(path, array, affine=OBLIQUE_AFFINE):
    """Write `array` as NIfTI, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(array, affine), path)
    return path


def write_raster_file(path, array):
    """Write `array` as a 2D image in the format of the suffix, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path)
    return path


def write_manifest_rows(directory, rows, name="cases.csv"):
    """Write `rows` as CSV with the union of their keys as columns, and return its path."""
    with (directory / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return directory / name


def write_volume_dataset(directory, case_count=3, mask=None, affine=OBLIQUE_AFFINE, **columns):
    """Write NIfTI cases and return their manifest. Each of `columns` has one value per case."""
    mask = make_block_mask() if mask is None else mask
    rows = [
        {
            "id": f"case{index}",
            "image": write_nifti_file(directory / "images" / f"case{index}.nii.gz", make_scan(mask, index), affine),
            "label": write_nifti_file(directory / "labels" / f"case{index}.nii.gz", mask, affine),
            **{name: values[index] for name, values in columns.items()},
        }
        for index in range(case_count)
    ]
    return write_manifest_rows(directory, rows)


def read_csv_rows(path):
    """Return the rows of a CSV file as dictionaries."""
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_voxels(path):
    """Return the array of a NIfTI file, in its stored axis order."""
    return np.asarray(nib.load(path).dataobj)


def read_pair(image_path, label_path, **options):
    """Read an image and its mask as one case, with the `ReadOptions` in `options`."""
    return read_labelled_scan(Case("case", {"": image_path}, {"": label_path}), ReadOptions(**options))


def _create_dicom_file(sop_class, **attributes):
    """Return a DICOM data set of `sop_class` with file meta information and a new instance UID."""
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.update({"SOPClassUID": sop_class, "SOPInstanceUID": generate_uid(), **attributes})
    return file


def write_dicom_series(directory, slices, *, depths=None, names=None, series=None, each=None, **attributes):
    """Write (slice, row, column) as axial CT with a spacing of (2, 0.5, 0.75) mm; `each` has per-slice attributes."""
    directory.mkdir(parents=True, exist_ok=True)
    series_attributes = {
        "Modality": "CT",
        "PatientName": "Secret^Name",
        "PatientID": "SECRET-ID",
        "StudyDate": "19990203",
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": series or generate_uid(),
        "FrameOfReferenceUID": generate_uid(),
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [0.5, 0.75],
        "SliceThickness": 2,
    }
    files = []
    for index, pixels in enumerate(slices):
        position = [-10, 20, 2 * index if depths is None else depths[index]]
        file = _create_dicom_file(
            CTImageStorage, **series_attributes, ImagePositionPatient=position, InstanceNumber=len(slices) - index
        )
        file.set_pixel_data(pixels.astype(np.uint16), "MONOCHROME2", 12, generate_instance_uid=False)
        file.update(attributes | (each[index] if each else {}))
        file.save_as(directory / (names[index] if names else f"{index}.dcm"), enforce_file_format=True)
        files.append(file)
    return files


def _create_sequence_item(**attributes):
    """Return a DICOM sequence item with `attributes`."""
    item = Dataset()
    item.update(attributes)
    return item


def write_rtstruct(path, source, structures):
    """Write an RTSTRUCT for the series of `source`; `structures` maps names to [(slice, [(column, row), ...])]."""
    series = _create_sequence_item(
        RTReferencedSeriesSequence=[_create_sequence_item(SeriesInstanceUID=source.SeriesInstanceUID)]
    )
    file = _create_dicom_file(
        RTStructureSetStorage,
        Modality="RTSTRUCT",
        ReferencedFrameOfReferenceSequence=[
            _create_sequence_item(FrameOfReferenceUID=source.FrameOfReferenceUID, RTReferencedStudySequence=[series])
        ],
        StructureSetROISequence=[
            _create_sequence_item(ROINumber=number, ROIName=name) for number, name in enumerate(structures, 1)
        ],
        ROIContourSequence=[
            _create_sequence_item(
                ReferencedROINumber=number,
                ContourSequence=[
                    _create_sequence_item(
                        ContourGeometricType="CLOSED_PLANAR",
                        ContourData=[
                            value
                            for column, row in points
                            for value in (-10 + 0.75 * column, 20 + 0.5 * row, 2 * slice_index)
                        ],
                    )
                    for slice_index, points in contours
                ],
            )
            for number, contours in enumerate(structures.values(), 1)
        ],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save_as(path, enforce_file_format=True)
    return path


def make_square_contour(low, high):
    """Return the outline of the pixels from `low` to `high` inclusive, along their outer edges."""
    return [(low - 0.5, low - 0.5), (high + 0.5, low - 0.5), (high + 0.5, high + 0.5), (low - 0.5, high + 0.5)]


def make_bar_images(classes, seed=0, size=12):
    """Return (case, row, column) uint8 images with a bright bar whose row encodes the class."""
    pixels = np.random.default_rng(seed).integers(0, 90, (len(classes), size, size), np.uint8)
    for image, label in zip(pixels, classes, strict=True):
        image[1 + 3 * label : 3 + 3 * label] += 150
    return pixels


def write_bar_dataset(directory, case_count=300, class_count=3, test=60, **columns):
    """Write `case_count` training and `test` test bar images as one array, and return their manifest."""
    directory.mkdir(exist_ok=True)
    labels = np.arange(case_count + test) % class_count
    np.save(directory / "bars.npy", make_bar_images(labels))
    rows = [
        {
            "id": f"n{index}",
            "image": "bars.npy",
            "item": index,
            "label": "abcd"[label],
            "split": "train" if index < case_count else "test",
        }
        | {name: values[index % len(values)] for name, values in columns.items()}
        for index, label in enumerate(labels)
    ]
    return write_manifest_rows(directory, rows)


def make_signals(findings, seed=0, length=200):
    """Return a (time, lead) signal in mV, with a sine wave in each lead whose entry in `findings` is 1."""
    wave = np.sin(np.arange(length) * 1.3)[:, None] * np.asarray(findings)
    return wave + np.random.default_rng(seed).normal(0, 0.2, wave.shape)


def write_wfdb_record(path, values, rate=100, names=None, unit="mV"):
    """Write (time, lead) `values` as a WFDB record sampled at `rate` Hz, and return its header's path."""
    import wfdb

    path.parent.mkdir(parents=True, exist_ok=True)
    lead_count = values.shape[1]
    names = names or [f"V{index + 1}" for index in range(lead_count)]
    wfdb.write_signals(
        path,
        values,
        fs=rate,
        kind="physical",
        formats=["16"] * lead_count,
        channel_names=names,
        units=[unit] * lead_count,
    )
    return path.with_suffix(".hea")


def read_weights(run_directory):
    """Return all final weights of a run as one float32 vector."""
    return torch.cat(
        [tensor.flatten().float() for _, tensor in sorted(load_file(run_directory / "weights.safetensors").items())]
    )
