"""The examples in the manual and the notebooks run."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest
from builders import TINY_CONFIG, write_bar_dataset
from cli_builders import run_cli, write_decisions

import stocot_seg
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.datasets.manifest import write_manifest

ROOT = Path(__file__).parent.parent
TUTORIAL = ROOT / "docs" / "tutorial.md"
GENERATED_REFERENCE = ROOT / "docs" / "reference.md"  # test_docstrings.py runs its examples
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {TUTORIAL, GENERATED_REFERENCE})]
EXAMPLE_PATTERN = re.compile(r"```python\n(?P<code>(?s:.*?))```|^stocot (?P<command_line>.*?)(?: +#.*)?$", re.MULTILINE)


def write_example_inputs():
    """Write the data sets that the pages refer to, and a run on them, in the working directory."""
    clean = stocot_seg.write_phantoms(Path("stocot-demo/clean").resolve(), training=6, test=2)
    stocot_seg.noise(clean, "stocot-demo/noisy", kind="mix", rate=0.5)
    cases = open_dataset(clean).cases
    write_manifest(Path.cwd() / "train.csv", cases[:6])
    write_manifest(Path.cwd() / "test.csv", cases[6:])
    write_bar_dataset(Path.cwd(), 30, test=9).rename("images.csv")
    stocot_seg.train("train.csv", "trained", steps=2, config=TINY_CONFIG)
    stocot_seg.predict("trained", "train.csv", "probabilities", probabilities=True)


def write_missing_outputs(command, arguments):
    """Write the run or the predictions that a command needs, if its page does not create them."""
    if arguments[:1] == ["run"] and not Path("run").exists():
        shutil.copytree("trained", "run")
    if command == "evaluate" and not Path(arguments[0]).exists():
        stocot_seg.predict("trained", arguments[1], arguments[0])


def run_examples(page_path, *, is_self_contained):
    """Run a page's Python blocks and commands in order. Commands train for two steps."""
    for example in EXAMPLE_PATTERN.finditer(page_path.read_text()):
        if example["code"]:
            exec(example["code"], {})
            continue
        command, *arguments = shlex.split(re.sub(r" --(minutes|steps) \S+", "", example["command_line"]))
        if not is_self_contained:
            write_missing_outputs(command, arguments)
        if command == "apply" and not Path(arguments[1]).exists():
            write_decisions(Path(arguments[1]), Path(arguments[0]), {})
        run_cli(command, *arguments, *(["--steps", 2] if command in ("train", "compare", "demo") else []))
        assert "--out" not in arguments or any(Path(arguments[arguments.index("--out") + 1]).iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_manual_examples_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_example_inputs()
    run_examples(path, is_self_contained=False)


@pytest.mark.slow
def test_tutorial_runs_in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(TUTORIAL, is_self_contained=True)
    assert any(tmp_path.glob("**/report.html"))


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_and_displays_figure(path, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    cells = nbclient.execute(nbformat.read(path, as_version=4), cwd=tmp_path, timeout=600).cells
    assert any("image/png" in output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
