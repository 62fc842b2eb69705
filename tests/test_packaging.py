"""The distribution holds every file that the package needs at run time."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from builders import write_bar_dataset

from stocot_seg.core.settings import load_settings

ROOT = Path(__file__).parent.parent
REQUIRED_STUBS = {f"stocot_seg{package}/__init__.pyi" for package in ("", "/classification", "/segmentation")}
"""lazy_loader reads these on import."""


def find_stubs(directory):
    return {path.relative_to(directory).as_posix() for path in directory.glob("stocot_seg/**/__init__.pyi")}


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("configs/*.yaml")))
def test_load_settings_finds_packaged_config_by_name(name):
    assert load_settings(name) == load_settings(ROOT / "configs" / f"{name}.yaml")
    assert load_settings(name).budget


def test_setup_cfg_lists_every_package():
    listed = set(re.findall(r"^    (stocot_seg[\w.]*)$", (ROOT / "setup.cfg").read_text(), re.MULTILINE))
    assert {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("stocot_seg/**/*.py")} <= listed


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_works_outside_checkout(source, tmp_path):
    def run_command(*command, **environment):
        result = subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    checkout, target, pip = tmp_path / "checkout", tmp_path / "installed", (sys.executable, "-m", "pip")
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "tests"))
    if source == "wheel":
        run_command(*pip, "wheel", "--no-deps", checkout)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        for arguments in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m copy"):
            run_command("git", "-C", checkout, *arguments.split())
        requirement = f"git+{checkout.as_uri()}"
    run_command(*pip, "install", "--no-deps", "--target", target, requirement)
    shutil.rmtree(checkout)
    assert find_stubs(target) == find_stubs(ROOT) >= REQUIRED_STUBS
    write_bar_dataset(tmp_path, 8, test=0)
    script = (
        "import stocot_seg, stocot_seg.configs as configs; stocot_seg.demo(steps=2); "
        "stocot_seg.train('cases.csv', 'run', steps=1, config='paper-mnist'); "
        "print(stocot_seg.__file__, configs.__file__)"
    )
    assert run_command(sys.executable, "-c", script, PYTHONPATH=str(target)).count(str(target)) == 2
    assert (tmp_path / "stocot-demo" / "audit" / "report.html").exists()
