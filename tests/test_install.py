"""CES works outside its checkout, installed from a wheel or from a git URL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of what a clone would hold, so that building leaves the checkout clean."""
    shutil.copytree(
        ROOT / "ces", tmp_path / "src/ces", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "src")
    return tmp_path / "src"


def install(requirement, folder):
    """Returns a function that runs the installed `ces`, which borrows our dependencies."""
    run(*PIP, "install", *OFFLINE, "--target", folder / "site", requirement)
    elsewhere = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder / "site")}}
    home = run(sys.executable, "-c", "import ces; print(ces.__file__)", **elsewhere)
    assert Path(home.strip()).is_relative_to(folder / "site")
    return lambda *arguments: run(folder / "site/bin/ces", *arguments, **elsewhere)


def test_a_wheel_holds_every_file_and_draws_a_landing(source, tmp_path):
    expected = {path.relative_to(source) for path in (source / "ces").rglob("*") if path.is_file()}
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
    ces = install(next(tmp_path.glob("ces-*.whl")), tmp_path)
    assert [path for path in expected if not (tmp_path / "site" / path).exists()] == []
    assert "landed after" in ces("demo", "--out", "out")
    assert b"data:image/webp" in (tmp_path / "out/explanation.html").read_bytes()


def test_the_demo_runs_from_a_git_url(source, tmp_path):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(*git, *step)
    assert "landed after" in install(f"git+{source.as_uri()}", tmp_path)("demo")
