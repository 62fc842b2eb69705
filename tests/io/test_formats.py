"""Files of every format that other tools wrote."""

import numpy as np
import pytest

from stocot_seg import InputError
from stocot_seg.io.dicom.files import open_dicom
from stocot_seg.io.dicom.segments import read_segments
from stocot_seg.io.formats import read_volume

EXPECTED_ERRORS = {
    "liver_rle.dcm": "no decoder for 1-bit pixels",
    "liver_deflate.dcm": "no decoder",
    "info.txt": "not DICOM",
    "rt.dcm": "no grid of its own",
}


def test_every_real_file_is_read_or_rejected_with_its_cause(real_data):
    def read_array(path):
        if path.suffix in (".dcm", ".seg") and (file := open_dicom(path)).Modality in ("SEG", "RTSTRUCT"):
            return [segment.voxels for segment in read_segments(file, None, lambda name: True)]
        return read_volume(path).array

    for path in filter(lambda path: path.is_file(), (real_data / "formats").rglob("*")):
        if path.name in EXPECTED_ERRORS:
            with pytest.raises(InputError, match=EXPECTED_ERRORS[path.name]):
                read_array(path)
        else:
            assert np.ndim(read_array(path)) == 4, path
