import subprocess
import sys

import pytest
from builders import read_csv_rows
from cli_builders import run_cli


def test_commands_accept_the_outputs_of_earlier_commands(phantoms, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_cli("convert", phantoms, "--out", "nifti")
    run_cli("noise", "nifti", "--kind", "mix", "--rate", 0.5, "--out", "noisy")
    report = run_cli("check", "noisy")
    assert "blood pool (in " in report
    (tmp_path / "plan.yaml").write_text(report[report.index("# The plan") :])
    assert "0:00:00 left, step 2" in run_cli("train", "noisy", "--out", "run", "--steps", 2, "--config", "plan.yaml")
    assert "Wrote 4 predictions" in run_cli("predict", "run", "noisy", "--split", "test", "--out", "pred")
    assert "myocardium" in run_cli("evaluate", "pred", "noisy", "--split", "test", "--out", "scores")
    assert "of 12 cases" in run_cli("audit", "run", "--out", "audit")
    assert len(read_csv_rows(tmp_path / "scores" / "cases.csv")) == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "absent.csv"], "absent.csv: there is no such file"),
        (["noise", "set.csv", "--kind", "shfit", "--rate", "0.1", "--out", "new"], "Did you mean 'shift'"),
        (["evaluate", ".", ".", "--config", "absent.yaml"], "absent.yaml"),
    ],
)
def test_invalid_input_exits_with_message_and_no_traceback(tmp_path, arguments, message):
    (tmp_path / "set.csv").write_text("image,label\na.png,b.png")
    result = subprocess.run(
        [sys.executable, "-m", "stocot_seg", *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert message in result.stdout + result.stderr
    assert "Traceback" not in result.stderr
