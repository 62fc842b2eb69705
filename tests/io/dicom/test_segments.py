"""Reading of DICOM-SEG and RTSTRUCT."""

from dataclasses import replace

import numpy as np
import pytest
from builders import make_square_contour, read_pair, write_dicom_series, write_rtstruct

from stocot_seg import InputError
from stocot_seg.core.geometry import reindex_to_grid
from stocot_seg.io.dicom.files import open_dicom
from stocot_seg.io.dicom.segments import read_segments
from stocot_seg.io.formats import read_volume, write_volume

SLICES = np.random.default_rng(0).integers(0, 4000, (5, 18, 20))


@pytest.fixture
def formats(real_data):
    return real_data / "formats"


@pytest.mark.parametrize(
    ("seg", "nrrds"),
    [
        ("liver.dcm", ["liver_seg.nrrd"]),
        ("23x38x3/seg/label.seg", ["23x38x3/nrrd/label.nrrd"]),
        ("24x38x3/seg/label.seg", ["24x38x3/nrrd/label.nrrd"]),
        ("partial_overlaps.dcm", [f"partial_overlaps-{n}.nrrd" for n in (1, 2, 3)]),
        ("sparse-labelmap-noppv.dcm", ["sparse_labelmap_noppv_seg.nrrd"]),
        ("sparse-labelmap-ppv5.dcm", ["sparse_labelmap_ppv5_seg.nrrd"]),
    ],
)
def test_read_segments_matches_nrrd_in_world_space(formats, seg, nrrds):
    segments = read_segments(open_dicom(formats / "dcmqi" / seg), None, lambda name: True)
    volumes = [read_volume(formats / "dcmqi" / name) for name in nrrds]
    assert len(segments) == (5 if "overlaps" in seg else 1)
    for segment in segments:
        (volume,) = [volume for volume in volumes if (volume.array == segment.value).any()]
        assert np.array_equal(
            reindex_to_grid(segment.voxels, segment.grid, volume.grid), volume.array[0] == segment.value
        )


@pytest.mark.parametrize(
    ("offset_mm", "cause"), [((0, 0, -1), "several frames of one segment"), ((5, 0, 0), "above one another")]
)
def test_read_segments_rejects_frames_that_do_not_stack(formats, offset_mm, cause):
    file = open_dicom(formats / "dcmqi" / "liver.dcm")
    plane = file.PerFrameFunctionalGroupsSequence[1].PlanePositionSequence[0]
    plane.ImagePositionPatient = np.add(plane.ImagePositionPatient, offset_mm).tolist()
    with pytest.raises(InputError, match=cause):
        read_segments(file, None, lambda name: True)


@pytest.mark.parametrize(
    "positions",
    [[[-10, 20 + k / 2, 2 * k] for k in range(5)], [[-10, 20, depth] for depth in (0, 2, 4.1, 6, 8)]],
    ids=["gantry tilt", "uneven positions"],
)
def test_read_segments_reads_seg_of_irregular_series(tmp_path, positions):
    write_dicom_series(tmp_path / "scan", SLICES, each=[{"ImagePositionPatient": position} for position in positions])
    image = read_volume(tmp_path / "scan")
    expected = np.zeros(image.array.shape, np.uint8)
    expected[0, 2:6, 3:9, [0, 2, 3]] = 1
    write_volume(tmp_path / "seg.dcm", replace(image, array=expected), [(1, "heart", (255, 0, 0))])
    assert np.array_equal(read_pair(tmp_path / "scan", tmp_path / "seg.dcm")[1].values, expected)


def test_read_segments_rejects_other_frame_of_reference(tmp_path):
    write_dicom_series(tmp_path / "scan", SLICES)
    other = write_dicom_series(tmp_path / "other", SLICES)[0]
    with pytest.raises(InputError, match="another frame of reference"):
        read_pair(
            tmp_path / "scan", write_rtstruct(tmp_path / "rt.dcm", other, {"a": [(0, make_square_contour(2, 5))]})
        )


def test_read_segments_fills_contours_and_keeps_holes(tmp_path):
    source = write_dicom_series(tmp_path / "scan", SLICES)[0]
    label = write_rtstruct(
        tmp_path / "rt.dcm",
        source,
        {"ring": [(1, make_square_contour(3, 12)), (1, make_square_contour(6, 8)), (3, make_square_contour(0, 1))]},
    )
    expected = np.zeros((20, 18, 5))
    expected[3:13, 3:13, 1] = expected[:2, :2, 3] = 1
    expected[6:9, 6:9, 1] = 0
    assert np.array_equal(read_pair(tmp_path / "scan", label)[1].values[0], expected)


def test_read_segments_fills_real_rtstruct_to_polygon_area(formats):
    directory = formats / "rt_utils" / "mock_data"
    scan, mask = read_pair(directory, directory / "rt.dcm")
    outer, hole = (
        np.reshape(item.ContourData, (-1, 3))
        for item in open_dicom(directory / "rt.dcm").ROIContourSequence[0].ContourSequence
    )
    areas = [abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y, _ in (outer.T, hole.T)]
    assert mask.values.sum() * scan.grid.spacing_mm[:2].prod() == pytest.approx(areas[0] - areas[1], rel=0.03)
    assert not mask.values[0, ..., 1].any()
