"""Running the command line, and writing the files that a user would pass to it."""

import json

from typer.testing import CliRunner

from stocot_seg.cli.commands import app


def run_cli(*arguments):
    """Run `stocot` in this process, assert that it succeeds, and return its output."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def write_decisions(path, audit_directory, decisions):
    """Write the file that the review page of an audit saves; `decisions` maps a case id to a decision."""
    audit_id = json.loads((audit_directory / "audit.json").read_text())["audit"]
    path.write_text(json.dumps({"format": 1, "audit": audit_id, "decisions": decisions}))
