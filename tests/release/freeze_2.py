"""Describe what the second release added, and write the formats that it stores.

Run on commit fe00d24, this wrote fixtures-2/, which is never written again:

    PYTHONPATH=RELEASE python tests/release/freeze_2.py
"""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import ces

HERE = Path(__file__).parent
FIXTURES = HERE / "fixtures-2"
WORDS = "level: {name: water level, low: empty, high: full}\n"
TANK = {"names": ["level", "gauges", "valve"], "groups": {"gauges": [1, 2]}}

_TANK = "--env programs_2:make_env --names level,gauges,valve --group gauges=1-2"
_AUDIT = f"{_TANK} --episodes 2 --seed 3 --background 8 --rule 'success must be at least 50%'"
_LOG = "--log log.csv --states level,left,right --actions valve"
_PLUGINS = "--explainer programs_2:all_rounder --only random"
COMMANDS = {
    "explanation": f"explain programs_2:quitter {_TANK} --words words.yaml --budget 40000"
    " --background 8 --set background_episodes=4",
    "logged": f"explain programs_2:filler {_LOG} --log-episode 1 --background 8",
    "diagnosis": f"diagnose programs_2:quitter {_TANK} --seed 1 --words words.yaml --budget 60000",
    "reference": f"diagnose programs_2:quitter {_TANK} --reference programs_2:filler --no-habits",
    "audit": f"audit programs_2:quitter {_AUDIT} --habits --measures size,sufficiency,fidelity",
    "comparison": "compare audit audit --rule 'valve must depend on level' --margin return=1",
    "ranking": f"evaluate --suite 2 --quick --group redundant --group gate --seed 0 {_PLUGINS}",
}
"""Each writes to the folder that is named after it."""


def arguments(name):
    return [*shlex.split(COMMANDS[name]), "--out", name]


def tank_log():
    """Four episodes of `programs_2.filler`, a row for each step."""
    rows = []
    for episode, (level, left, right) in enumerate(np.linspace(0, 0.3, 12).reshape(4, 3)):
        for _ in range(16):
            valve = np.clip(5 * (1 - level), 0, 1)
            rows.append((episode, level, left, right, valve, -abs(level + 0.1 * valve - 1)))
            level += 0.1 * valve
    return pd.DataFrame(rows, columns=["episode", "level", "left", "right", "valve", "reward"])


def write_inputs(folder):
    tank_log().to_csv(folder / "log.csv", index=False)
    (folder / "words.yaml").write_text(WORDS)


def _ces(*words):
    command = [sys.executable, "-m", "ces", *words]
    done = subprocess.run(command, cwd=FIXTURES, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def _freeze():
    import freeze
    import programs_2

    # These are the release's own, and not public.
    from ces.benchmark.tracks.families import list_cases

    from ces.core.episode import Background
    from ces.formats.episode import save_background

    FIXTURES.mkdir()
    shutil.copy(HERE / "programs_2.py", FIXTURES)
    write_inputs(FIXTURES)
    for name in COMMANDS:
        _ces(*arguments(name))
    functions = [name for name in ces.__all__ if name.islower()] + ["DependenceCallback"]
    commands = ("demo", "explain", "diagnose", "audit", "compare", "evaluate", "why", "frames")
    interface = {
        "names": ces.__all__,
        "functions": {name: freeze.parameters(getattr(ces, name)) for name in functions},
        "flags": {name: freeze.flags(_ces(name, "--help")) for name in commands},
        "make": freeze.make_targets(),
        "settings": list(ces.Settings.model_fields),
        "thesis": ces.Settings.preset("thesis").model_dump(),
        "outputs": {name: freeze.outline(FIXTURES / name) for name in COMMANDS},
        "suite": [list(case) for case in list_cases()],
    }
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in interface.items()]
    (FIXTURES / "interface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

    episode = ces.record(programs_2.quitter, programs_2.make_env, seed=2, **TANK)
    ces.save(episode, FIXTURES / "episode.npz")
    logged = ces.read_log(tank_log(), states=["level", "left", "right"], actions=["valve"])
    ces.save(logged[0], FIXTURES / "logged.npz")
    background = Background(
        state_variables=episode.state_variables,
        action_variables=episode.action_variables,
        pool_states=episode.states[:-1],
        pool_actions=episode.actions,
        last=np.full(16, 15),
        rows=np.arange(0, 16, 2),
    )
    save_background(background, FIXTURES / "background.npz")

    shutil.rmtree(FIXTURES / "__pycache__", ignore_errors=True)
    shutil.rmtree(FIXTURES / "ranking/.ces-leaderboard-pieces", ignore_errors=True)
    for pattern in ("*.png", "*.html", "*.txt", "programs_2.py", "log.csv", "words.yaml"):
        for path in FIXTURES.rglob(pattern):
            path.unlink()


if __name__ == "__main__":
    _freeze()
