import pytest

import stocot_seg


@pytest.mark.slow
def test_demo_outperforms_plain_and_flags_planted_faults(tmp_path):
    result = stocot_seg.demo(tmp_path / "demo")
    flagged = {row["id"] for row in result.audit.cases if row["flagged"]}
    assert result.dice["stocot"] > result.dice["plain"]
    assert len(flagged & result.planted) > 0.8 * len(result.planted)
    assert len(flagged - result.planted) <= 4
