"""docs/reference.md agrees with the docstrings."""

import re
import runpy
from pathlib import Path

import stocot_seg

ROOT = Path(__file__).parent.parent


def read_reference():
    return (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")


def test_reference_is_up_to_date():
    render_reference = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))["render_reference"]
    assert read_reference() == render_reference(), "docs/reference.md is out of date. Run scripts/write_reference.py."


def test_reference_lists_every_export():
    documented_names = re.findall(r"^### (?:class )?`(\w+)`$", read_reference(), re.MULTILINE)
    assert set(stocot_seg.__all__) <= set(documented_names)
