import pytest
from builders import write_bar_dataset
from typer.testing import CliRunner

import stocot_seg
from stocot_seg.cli.commands import app


@pytest.mark.parametrize("task", ["segmentation", "classification"])
def test_check_reports_unknown_method_as_problem(task, phantoms, tmp_path):
    manifest = phantoms if task == "segmentation" else write_bar_dataset(tmp_path, 30, test=0)
    config = tmp_path / "config.yaml"
    config.write_text("method: stocto")
    result = stocot_seg.check(manifest, config=config)
    (problem,) = result.problems
    assert "'stocto'" in problem
    assert "Did you mean 'stocot'" in problem
    assert result.found["cases"]
    assert result.settings is None
    command_result = CliRunner().invoke(app, ["check", str(manifest), "--config", str(config)], catch_exceptions=False)
    assert command_result.exit_code == 1
    assert "Did you mean 'stocot'" in command_result.output
