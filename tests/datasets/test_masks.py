"""Reading masks from raster, floating-point and segment files."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
from builders import (
    OBLIQUE_AFFINE,
    make_block_mask,
    make_scan,
    read_pair,
    write_manifest_rows,
    write_nifti_file,
    write_volume_dataset,
)
from dataset_builders import MASK_2D, read_encoded_case, write_raster_dataset
from PIL import Image

from stocot_seg import InputError


def test_read_mask_binarises_black_and_white_jpeg(tmp_path):
    classes, _, _ = read_encoded_case(
        write_raster_dataset(tmp_path, (MASK_2D > 0).astype(np.uint8) * 255, suffix=".jpg")
    )
    assert np.array_equal(classes[0, ..., 0].T, MASK_2D > 0)


def test_read_mask_rejects_jpeg_with_grey_levels(tmp_path):
    with pytest.raises(InputError, match="JPEG has blurred"):
        read_encoded_case(write_raster_dataset(tmp_path, (MASK_2D * 120).astype(np.uint8), suffix=".jpg"))


def test_read_mask_reads_compressed_tiff(tmp_path):
    Image.fromarray(MASK_2D.astype(np.uint8)).save(tmp_path / "a.tif", compression="tiff_lzw")
    assert np.array_equal(read_pair(tmp_path / "a.tif", tmp_path / "a.tif")[1].values[0, ..., 0].T, MASK_2D)


def test_read_mask_rounds_near_integer_values(tmp_path):
    values = np.array([0, 0.988, 2.024], np.float32)[make_block_mask()]
    classes, labels, _ = read_encoded_case(write_volume_dataset(tmp_path, 1, values))
    assert np.array_equal(labels.decode(classes)[0], make_block_mask())


def test_read_mask_applies_nifti_scale_slope(tmp_path):
    values = make_block_mask(values=(2, 7))
    nifti = nib.Nifti1Image(values.astype(np.float32), OBLIQUE_AFFINE, dtype=np.uint8)
    nib.save(nifti, tmp_path / "mask.nii")
    assert nib.load(tmp_path / "mask.nii").dataobj.slope != 1
    _, mask = read_pair(write_nifti_file(tmp_path / "image.nii", make_scan(values)), tmp_path / "mask.nii")
    assert np.array_equal(mask.values[0], values)


@pytest.mark.parametrize("value", [0.5, np.nan])
def test_read_mask_rejects_non_integer_values(tmp_path, value):
    with pytest.raises(InputError, match=r"case0.*not an integer"):
        read_encoded_case(write_volume_dataset(tmp_path, 1, np.array([0, value, 1], np.float32)[make_block_mask()]))


def write_layered_segmentation(path, names=("Liver", "Tumour")):
    layers = np.zeros((6, 7, 8, 2), np.uint8)
    layers[1:5, 1:6, 1:7, 0] = layers[2:4, 2:4, 2:4, 1] = 1
    image = sitk.GetImageFromArray(layers)
    for index, name in enumerate(names):
        for key, text in {"Name": name, "Layer": index, "LabelValue": 1}.items():
            image.SetMetaData(f"Segment{index}_{key}", str(text))
    sitk.WriteImage(image, path)
    sitk.WriteImage(sitk.GetImageFromArray(make_scan(layers[..., 0])), path.with_name("image.mha"))
    return path.with_name("image.mha"), path


def test_read_mask_rejects_overlapping_segments(tmp_path):
    with pytest.raises(InputError, match=r"'Liver' and 'Tumour' overlap.*--segments"):
        read_pair(*write_layered_segmentation(tmp_path / "mask.seg.nrrd"))


@pytest.mark.parametrize(
    ("segments", "expected_counts"),
    [
        (("liver", "tumour"), {"Liver": 112, "Tumour": 8}),
        (("tumour", "liver"), {"Liver": 120, "Tumour": 0}),
        (("TUMOUR",), {"Tumour": 8}),
    ],
)
def test_read_mask_gives_overlap_to_later_selected_segment(tmp_path, segments, expected_counts):
    _, mask = read_pair(*write_layered_segmentation(tmp_path / "mask.seg.nrrd"), segments=segments)
    assert {
        name: np.count_nonzero(mask.values == value) for value, (name, _) in mask.segments.items()
    } == expected_counts


def test_unknown_segment_name_is_rejected(tmp_path):
    image, label = write_layered_segmentation(tmp_path / "mask.seg.nrrd")
    with pytest.raises(InputError, match=r"no mask has a segment 'tumor'"):
        read_encoded_case(
            write_manifest_rows(tmp_path, [{"image": image, "label": label}]), segments=("liver", "tumor")
        )
