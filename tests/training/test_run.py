"""Opening a run directory."""

import shutil

import pytest

import stocot_seg
from stocot_seg import InputError


def test_open_run_rejects_later_format(phantoms, phantom_run, tmp_path):
    description = shutil.copytree(phantom_run, tmp_path / "run") / "run.json"
    description.write_text(description.read_text().replace('"format": 1', '"format": 2', 1))
    with pytest.raises(InputError, match="has format 2"):
        stocot_seg.predict(tmp_path / "run", phantoms, tmp_path / "out")
