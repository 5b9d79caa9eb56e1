import subprocess
import sys

import pytest

from experiments import ROOT
from experiments.safeguards.hashing import dependencies

FOLDER = ROOT / "experiments/stages"
STAGES = sorted(
    ".".join(p.relative_to(FOLDER).with_suffix("").parts) for p in FOLDER.rglob("[a-z]*.py")
)


def names(module):
    return {path.relative_to(ROOT).as_posix() for path in dependencies(module)}


@pytest.mark.parametrize("stage", ["train", "record", "survey", "ablate", "suite", "diagnosis"])
def test_no_long_stage_depends_on_a_plot_or_a_narrative(stage):
    drawing = ("render/figures", "render/pages", "narrative")
    assert [n for n in names(f"experiments.stages.{stage}") if any(d in n for d in drawing)] == []


def test_a_package_brings_its_data_but_configs_and_agents_stay_out():
    assert "ces/render/pages/templates/base.css" in names("experiments.figures.episodes")
    found = names("experiments.stages.influence")
    assert "ces/explainers/influence/graphs/taxi.yaml" in found
    assert [name for name in found if "pretrained/" in name or "config/" in name] == []


@pytest.mark.parametrize("stage", STAGES)
def test_no_stage_uses_the_lazy_public_names_which_no_import_graph_sees(stage):
    lazy = ("import ces\n", "from ces import ")
    sources = [path for path in dependencies(f"experiments.stages.{stage}") if path.suffix == ".py"]
    lines = [(path, line) for path in sources for line in path.read_text().splitlines(True)]
    assert [path for path, line in lines if line.lstrip().startswith(lazy)] == []


def test_the_hash_covers_all_that_a_stage_really_loads():
    script = f"""
import sys
from pathlib import Path
from ces.core.settings import Settings
from experiments.stages.thesis.showcase import prepare_agent, solve

settings = Settings(background=2, background_episodes=2)
player = prepare_agent("pendulum-good", [], settings)
solve(player.pose(player.episode(0), settings))
for module in list(sys.modules.values()):
    if module.__name__.split(".")[0] in ("ces", "experiments"):
        print(Path(module.__file__).relative_to({str(ROOT)!r}).as_posix())
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert any(name.endswith("/pendulum.py") for name in loaded)
    assert set(loaded) <= names("experiments.stages.thesis.showcase")
