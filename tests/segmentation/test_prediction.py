"""`predict` on masks, end to end."""

import shutil

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import tifffile
from builders import (
    OBLIQUE_AFFINE,
    TINY_CONFIG,
    make_block_mask,
    make_scan,
    write_manifest_rows,
    write_nifti_file,
    write_raster_file,
    write_volume_dataset,
)
from PIL import Image

import stocot_seg
from stocot_seg import InputError
from stocot_seg.metrics.overlap import compute_dice


@pytest.fixture(scope="module")
def box_run(tmp_path_factory):
    """The directory of a 3D run that segments bright boxes as label 7."""
    directory = tmp_path_factory.mktemp("boxes")
    manifest = write_volume_dataset(directory, 2, make_block_mask(values=(7, 7)))
    config = {"plan": {"widths": [8, 8, 8]}, "optimiser": {"learning_rate": 0.02}}
    stocot_seg.train(manifest, directory / "run", method="plain", steps=100, config=config)
    return directory / "run"


def test_predict_preserves_nifti_geometry_and_clears_other_header_fields(box_run, tmp_path):
    image, affine = make_scan(make_block_mask().repeat(2, axis=1)), OBLIQUE_AFFINE @ np.diag([1, 0.5, 1, 1])
    scan = nib.Nifti1Image(image, affine, dtype=np.int16).as_reoriented([[2, -1], [0, 1], [1, -1]])
    scan.set_qform(np.diag([2.0, 2, 2, 1]), "scanner", update_affine=False)
    scan.header["descrip"] = "Secret Name"
    nib.save(scan, tmp_path / "scan.nii")
    source = nib.load(tmp_path / "scan.nii")
    written = nib.load(stocot_seg.predict(box_run, tmp_path / "scan.nii", tmp_path / "out")["scan"])
    np.testing.assert_equal(written.get_qform(coded=True), source.get_qform(coded=True))
    np.testing.assert_equal(written.get_sform(coded=True), source.get_sform(coded=True))
    assert (written.get_data_dtype(), written.dataobj.slope, written.dataobj.inter) == (np.uint8, 1, 0)
    assert written.header["descrip"] == b""
    assert np.unique(written.dataobj).tolist() == [0, 7]
    assert compute_dice(np.asarray(written.dataobj) > 0, np.asarray(source.dataobj) > 65) > 0.85


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_predict_writes_itk_formats_on_input_grid(box_run, tmp_path, suffix):
    source = sitk.ReadImage(write_nifti_file(tmp_path / "scan.nii", make_scan(make_block_mask())))
    sitk.WriteImage(source, tmp_path / f"scan{suffix}")
    stocot_seg.predict(box_run, tmp_path / f"scan{suffix}", tmp_path / "out")
    written = sitk.ReadImage(tmp_path / "out" / f"scan{suffix}")
    assert written.IsSameImageGeometryAs(source)
    assert compute_dice(sitk.GetArrayFromImage(written).T > 0, make_block_mask() > 0) > 0.85


@pytest.mark.parametrize("shape", [(3, 5), (37, 129)])
def test_predict_preserves_raster_size_in_every_format(phantom_run, tmp_path, shape):
    pixels = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    for name in ("a.JPG", "b.png", "c.tif"):
        write_raster_file(tmp_path / "in" / name, pixels)
    tifffile.imwrite(tmp_path / "in" / "d.tiff", np.stack([pixels] * 5), photometric="minisblack")
    masks = stocot_seg.predict(phantom_run, tmp_path / "in", tmp_path / "out")
    assert [path.name for path in masks.values()] == ["a.png", "b.png", "c.tif", "d.tiff"]
    with Image.open(masks["b"]) as mask:
        assert np.shape(mask) == shape
        assert np.array_equal(tifffile.imread(masks["c"]), mask)
    assert tifffile.imread(masks["d"]).shape == (5, *shape)


def test_predict_probabilities_are_independent_of_other_images_in_batch(phantom_run, tmp_path):
    rng, shapes = np.random.default_rng(0), [(64, 64), (40, 50), (64, 64), (300, 260), (64, 64), (40, 50)]
    paths = [
        write_raster_file(tmp_path / "in" / f"{index}.png", rng.integers(255, size=shape, dtype=np.uint8))
        for index, shape in enumerate(shapes)
    ]
    stocot_seg.predict(phantom_run, tmp_path / "in", tmp_path / "all", probabilities=True)
    for path in paths:
        stocot_seg.predict(phantom_run, path, tmp_path / path.stem, probabilities=True)
        alone, batched = (np.load(tmp_path / out / f"{path.stem}.npz")["probabilities"] for out in (path.stem, "all"))
        assert np.allclose(alone, batched, atol=0.02)  # bfloat16 may round differently in a batch


def test_predict_matches_channels_by_name(tmp_path):
    files = {
        "image_t1": write_nifti_file(tmp_path / "t1.nii", make_scan(make_block_mask())),
        "image_t2": write_nifti_file(tmp_path / "t2.nii", make_scan(make_block_mask() == 1, 1)),
    }
    manifest = write_manifest_rows(
        tmp_path, [{"id": "a", **files, "label": write_nifti_file(tmp_path / "mask.nii", make_block_mask())}]
    )
    stocot_seg.train(manifest, tmp_path / "run", steps=2, config=TINY_CONFIG)
    for name, source in (
        ("same", manifest),
        ("reordered", write_manifest_rows(tmp_path, [{"id": "a", **dict(reversed(files.items()))}], "reordered.csv")),
    ):
        stocot_seg.predict(tmp_path / "run", source, tmp_path / name, probabilities=True)
    with np.load(tmp_path / "same" / "a.npz") as same, np.load(tmp_path / "reordered" / "a.npz") as reordered:
        assert np.array_equal(same["probabilities"], reordered["probabilities"])
    with pytest.raises(InputError, match="has 1 channels where 2 are needed"):
        stocot_seg.predict(tmp_path / "run", tmp_path / "t1.nii", tmp_path / "single")


def test_predict_writes_other_cases_when_one_is_unreadable(phantoms, phantom_run, tmp_path):
    shutil.copytree(phantoms.parent / "images", tmp_path / "in")
    (tmp_path / "in" / "phantom-003.png").write_text("damaged")
    with pytest.raises(InputError, match=r"(?s)phantom-003.*other 15 cases were written"):
        stocot_seg.predict(phantom_run, tmp_path / "in", tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*.png"))) == 15
