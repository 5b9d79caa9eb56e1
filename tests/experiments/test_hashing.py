import subprocess
import sys

import pytest

from experiments import hashing

STAGES = sorted(path.stem for path in (hashing.ROOT / "experiments/stages").glob("[a-z]*.py"))


def test_every_kind_of_import_is_followed(tmp_path, monkeypatch):
    files = {
        "experiments/toy.py": "import os, ces.a\nif TYPE_CHECKING:\n import ces.typed\n"
        "def f():\n from ces.package import inner, name\n from ces.render import drawn",
        "ces/__init__.py": "",
        "ces/a.py": "import experiments.toy",
        "ces/package/__init__.py": "",
        "ces/package/inner.py": "from ..relative import thing",
        "ces/package/graphs/data.yaml": "",
        "ces/relative.py": "import ces.lazy",
        "ces/lazy/__init__.py": "from importlib import import_module",
        "ces/lazy/by_name.py": "",
    }
    unused = ["ces/typed.py", "ces/package/other.py", "ces/render/drawn.py"]
    for name, text in {**files, **dict.fromkeys(unused, "")}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(hashing, "ROOT", tmp_path)
    found = hashing.dependencies("experiments.toy", ("ces.render",))
    assert {path.relative_to(tmp_path).as_posix() for path in found} == set(files)


@pytest.mark.parametrize("stage", STAGES)
def test_no_stage_depends_on_a_plot(stage):
    found = hashing.dependencies(f"experiments.stages.{stage}", ("ces.render",))
    assert [path for path in found if "figures" in path.relative_to(hashing.ROOT).parts] == []


def test_the_hash_covers_all_that_python_really_loads():
    script = "import sys, experiments.stages.survey\n"
    script += "import ces; ces.explain('pendulum-good', background=2, pictures=False)\n"
    script += "for name, module in list(sys.modules.items()):\n"
    script += "    if name.split('.')[0] in ('ces', 'experiments'): print(module.__file__)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=hashing.ROOT, text=True)
    found = hashing.dependencies("experiments.stages.survey", ("ces.render",))
    assert set(loaded.splitlines()) <= set(map(str, found))
