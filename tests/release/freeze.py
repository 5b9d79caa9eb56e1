"""Describe the public interface, and write the formats that users store.

Run on release 0.1 (commit cf454c8), this wrote fixtures/, which is never written again:

    PYTHONPATH=RELEASE python tests/release/freeze.py

The tests ask today's code the same questions, and compare. This release's background has its
fixture in tests/formats. freeze_2.py does the same for the second release.
"""

import inspect
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

import ces

HERE = Path(__file__).parent
FIXTURES = HERE / "fixtures"
ROOT = Path(ces.__file__).parents[1]
LOG = "main,side\n" + "-0.8,0\n" * 13 + "0.5,0.7\n" * 20 + "0.2,-0.6\n" * 17

_SHORT = """--env-kwargs '{"max_episode_steps": 20}' --background 16 --set background_episodes=4"""
_HEATER = "programs:thermostat --env programs:make_env --set-state programs:set_state"
COMMANDS = {
    "faithful": f"explain pendulum-good --seed 1 --detail full --background-seed 2 {_SHORT}",
    "thesis": f"explain cartpole-good --env CartPole-v1 --preset thesis {_SHORT}",
    "audit": f"audit {_HEATER} --names room,outdoors,heat --episodes 2 --seed 3 --background 8",
    "why": "why cartpole-good --step 20 --not 'push left' --regressor linear --transitions 500",
    "frames": "frames log.csv --columns main,side --penalty 0.5 --max-frames 4 --ramps",
    "evaluate": "evaluate --quick --group generated --explainer programs:keep_one"
    " --explainer programs:inspector --explainer programs:broken",
}
"""Each writes to the folder that is named after it."""

THESIS_CASES = [
    *(("lander-good", seed, 60) for seed in (0, 1, 2)),
    *(("pendulum-good", seed, 40) for seed in (0, 1)),
    ("cartpole-good", 0, 30),
    ("taxi-good", 0, 30),
]
"""Agent, seed and steps. Long flights and touchdowns differ between processors; these don't."""


def arguments(name):
    return [*shlex.split(COMMANDS[name]), "--out", name]


def parameters(function):
    """Name -> (position, or None if only a keyword; whether it must be given)."""
    return {
        name: [None if p.kind is p.KEYWORD_ONLY else index, p.default is p.empty]
        for index, (name, p) in enumerate(inspect.signature(function).parameters.items())
    }


def flags(usage):
    return sorted(set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", usage)))


def make_targets():
    return sorted(re.search(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.M)[1].split())


def outline(folder):
    """File -> its columns, or the keys at each place in its JSON. Hidden files are left out."""
    found = {}
    for path in sorted(folder.rglob("*.*")):
        if any(part.startswith(".") for part in path.relative_to(folder).parts):
            continue
        places = found[path.relative_to(folder).as_posix()] = {}
        if path.suffix == ".csv":
            places[""] = list(pd.read_csv(path))
        elif path.suffix == ".json":
            _collect_keys(json.loads(path.read_text()), "", places)
    return found


def lost(old, today):
    """The files, places and keys that one outline has and a later one lacks."""
    missing = [file for file in old if file not in today]
    for file in old.keys() & today.keys():
        for place, keys in old[file].items():
            if place not in today[file]:
                missing.append(file + place)
            # Which variables and metrics a mapping lists is a matter of tuning.
            elif not place.endswith(("/parents", "/sufficiency", "/readings", "/metrics")):
                missing += [f"{file}{place}/{key}" for key in keys if key not in today[file][place]]
    return sorted(missing)


def _collect_keys(value, place, places):
    if isinstance(value, list):
        for item in value:
            _collect_keys(item, place, places)
    elif isinstance(value, dict):
        places[place] = sorted({*places.get(place, ()), *value})
        for key, item in value.items():
            _collect_keys(item, f"{place}/{key}", places)


def thesis_answer(agent, seed, steps):
    """The frames, the graph and the effects that the published method finds."""
    short = {"max_episode_steps": steps}
    told = ces.explain(agent, seed=seed, preset="thesis", env_kwargs=short, pictures=False)
    return [
        {
            **{key: frame[key] for key in ("start", "stop", "causes", "parents")},
            "effects": [[e["action"], e["state"], e["step"]] for e in frame["effects"]],
        }
        for frame in told.to_dict()["frames"]
    ]


def _ces(*words):
    command = [sys.executable, "-m", "ces", *words]
    return subprocess.run(command, cwd=FIXTURES, capture_output=True, text=True).stdout


def _freeze():
    from ces.agents.released import export, load_released  # the release's own, and not public

    FIXTURES.mkdir()
    shutil.copy(HERE / "programs.py", FIXTURES)
    (FIXTURES / "log.csv").write_text(LOG)
    for name in COMMANDS:
        _ces(*arguments(name))
    functions = [name for name in ces.__all__ if name.islower()]
    commands = ("demo", "explain", "audit", "compare", "evaluate", "why", "frames")
    interface = {
        "names": ces.__all__,
        "functions": {name: parameters(getattr(ces, name)) for name in functions},
        "flags": {name: flags(_ces(name, "--help")) for name in commands},
        "make": make_targets(),
        "thesis": ces.Settings.preset("thesis").model_dump(),
        "outputs": {name: outline(FIXTURES / name) for name in COMMANDS},
    }
    answers = {" ".join(map(str, case)): thesis_answer(*case) for case in THESIS_CASES}
    for name, content in (("interface", interface), ("thesis-answers", answers)):
        lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
        (FIXTURES / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

    ces.save(
        ces.record("lander-good", env_kwargs={"max_episode_steps": 20}), FIXTURES / "episode.npz"
    )
    (FIXTURES / "agent.npz").write_bytes(export(load_released("cartpole-poor")))

    shutil.rmtree(FIXTURES / "evaluate")
    for pattern in ("*.png", "*.html", "*.txt", "programs.py", "log.csv"):
        for path in FIXTURES.rglob(pattern):
            path.unlink()


if __name__ == "__main__":
    _freeze()
