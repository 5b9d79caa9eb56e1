"""What starting costs: the imports behind --help, and kernels in a read-only install."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import ces
from experiments.bench.measure import AGENT, LANDER, Measure

_HEAVY = {"torch", "shap", "numba", "scipy", "pandas", "matplotlib", "sklearn", "gymnasium"}


def read_only_copy(folder: Path) -> None:
    """Copy the package into the folder, such that not even root can cache anything inside it."""
    source, ignored = Path(ces.__file__).parent, shutil.ignore_patterns("__pycache__")
    copy = Path(shutil.copytree(source, folder / "ces", ignore=ignored))
    for package in {path.parent for path in copy.rglob("*.py")}:
        (package / "__pycache__").touch()


def kernels_saved_and_loaded(script: str, folder: Path, home: Path) -> tuple[int, int]:
    """Run a script on the folder's copy of the package, as the user with this home."""
    env = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    env |= {"HOME": str(home), "NUMBA_DEBUG_CACHE": "1"}
    command = [sys.executable, "-c", script]
    log = subprocess.check_output(command, cwd=folder, env=env, text=True)
    return log.count("data saved"), log.count("data loaded")


def measure() -> Iterator[Measure]:
    command = [sys.executable, "-X", "importtime", "-m", "ces", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    heavy = sorted(_HEAVY & {line.rpartition("|")[2].strip() for line in log.splitlines()})
    name = "Heavy libraries that ces --help loads"
    yield Measure(name, len(heavy), "", "at most", 0, ", ".join(heavy))

    script = (
        f"import ces; ces.explain(ces.load_agent({AGENT!r}), {LANDER!r}, pictures=False, "
        "settings=ces.Settings(background=4, background_episodes=2))"
    )
    with TemporaryDirectory() as name:
        folder = Path(name)
        read_only_copy(folder)
        first, _ = kernels_saved_and_loaded(script, folder, folder / "home")
        again, _ = kernels_saved_and_loaded(script, folder, folder / "home")
    name = "Kernels that a read-only install compiles twice"
    detail = f"{first} compiled by the first run"
    yield Measure(name, again, "", "at most", 0, detail)
