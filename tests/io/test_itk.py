"""3D Slicer's segmentation files."""

import pytest
from builders import read_pair

from stocot_seg import InputError


def test_slicer_segments_keep_names_and_overlaps_are_rejected(real_data):
    directory = real_data / "formats" / "slicerio"
    _, mask = read_pair(directory / "CTChest4.nrrd", directory / "Segmentation.seg.nrrd")
    assert mask.segments[1] == ("ribs", (253, 232, 158))
    with pytest.raises(InputError, match="overlap"):
        read_pair(directory / "CTChest4.nrrd", directory / "SegmentationOverlapping.seg.nrrd")
