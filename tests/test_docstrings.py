"""The examples in docstrings run, and the exported names are documented."""

import annotationlib
import doctest
import importlib
import inspect
import os
import pkgutil
import re
import shutil

import pytest

import stocot_seg

WORKFLOW_PACKAGES = ("stocot_seg.api.", "stocot_seg.experiments.")
"""Their examples use the global `stocot_seg`, and the directories `phantoms` and `run`."""


def collect_doctests():
    submodules = [module.name for module in pkgutil.walk_packages(stocot_seg.__path__, "stocot_seg.")]
    modules = [importlib.import_module(name) for name in ["stocot_seg", *submodules] if not name.endswith("__main__")]
    return [test for module in modules for test in doctest.DocTestFinder().find(module) if test.examples]


DOCTESTS = collect_doctests()
WORKFLOW_DOCTESTS = [test for test in DOCTESTS if test.name.startswith(WORKFLOW_PACKAGES)]
UNIT_DOCTESTS = [test for test in DOCTESTS if not test.name.startswith(WORKFLOW_PACKAGES)]


def run_doctest(test):
    report = []
    results = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(test, out=report.append)
    assert not results.failed, "".join(report)


@pytest.mark.parametrize("test", UNIT_DOCTESTS, ids=lambda test: test.name)
def test_unit_doctest_passes(test, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_doctest(test)


@pytest.mark.slow
@pytest.mark.parametrize("test", WORKFLOW_DOCTESTS, ids=lambda test: test.name)
def test_workflow_doctest_passes(test, phantoms, phantom_run, tmp_path, monkeypatch):
    shutil.copytree(phantoms.parent, tmp_path / "phantoms")
    manifest = shutil.copytree(phantom_run, tmp_path / "run") / "cases.csv"
    original_prefix = os.path.relpath(phantoms.parent, phantom_run)  # the manifest's paths are relative to the run
    assert original_prefix in manifest.read_text()
    manifest.write_text(manifest.read_text().replace(original_prefix, "../phantoms"))
    monkeypatch.chdir(tmp_path)
    test.globs["stocot_seg"] = stocot_seg
    run_doctest(test)


@pytest.mark.parametrize("name", stocot_seg.__all__)
def test_exported_docstring_has_example(name):
    docstring = getattr(stocot_seg, name).__doc__
    assert "Example:" in docstring
    assert doctest.DocTestParser().get_examples(docstring)


@pytest.mark.parametrize("name", stocot_seg.__all__)
def test_exported_docstring_describes_every_parameter(name):
    exported = getattr(stocot_seg, name)
    parameters = inspect.signature(exported, annotation_format=annotationlib.Format.STRING).parameters
    documented = re.findall(r"^ +\*{0,2}(\w+): ", inspect.getdoc(exported), re.MULTILINE)
    assert not set(parameters) - set(documented)
