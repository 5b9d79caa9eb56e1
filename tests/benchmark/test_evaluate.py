"""`ces evaluate`, as a user meets it: the guide, the files, and a run that is killed."""

import io
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ces
from ces.explainers.view import ProblemView
from tests.cases import tanks
from tests.toys import Tanks, valves

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/own-explainer.md").read_text()
CODE = "\n\n".join(re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL))
COMMANDS = [shlex.split(line)[1:] for line in re.findall(r"^ces evaluate .*", GUIDE, re.MULTILINE)]
KEY = {"tracks": "moments", "groups": "key", "quick": True, "only": "last_steps"}


def late(problem):
    return np.arange(len(problem.episode.rewards))


def test_the_guide_leads_to_a_ranked_row_on_each_track(command, tmp_path):
    (tmp_path / "mine.py").write_text(CODE)
    sys.modules.pop("mine", None)
    tables = []
    for arguments in COMMANDS[:2]:
        status, out, _ = command(*arguments)
        assert status == 0 and out == (tmp_path / "board/ranking.txt").read_text()
        tables.append(pd.read_csv(tmp_path / "board/ranking.csv"))
    table = pd.concat(tables)
    assert ",".join(table.columns) == "track,method,score,low,high,simulator_steps,policy_calls"
    mine = table[table["method"].str.startswith("mine:")].set_index("track")
    assert list(mine.index) == ["causes", "parents", "faults", "moments"]
    assert (table["method"] == "random").sum() == 4
    causes = table[table["track"] == "causes"].set_index("method")["score"]
    assert causes["mine:keep_one"] > causes["random"] + 0.1
    # Twelve windows of eight branches, each from its start to step 48; and only the track's work.
    assert mine.loc["moments", "simulator_steps"] == 8 * sum(range(4, 49, 4))
    assert mine.loc["causes", "simulator_steps"] == mine.loc["parents", "policy_calls"] == 0


def test_the_guide_lists_all_that_a_problem_offers():
    view = ProblemView(tanks()[0])
    assert all(f"`{name}" in GUIDE for name in dir(view) if not name.startswith("_"))


def test_an_own_agent_is_ranked_with_no_way_to_set_the_state():
    only = ["occlusion", "sverl", "finite_difference", "overruling"]
    groups = {"rest": [1, 2]}
    board = ces.evaluate(agent=valves, env=Tanks, quick=True, only=only, state_groups=groups)
    scores = board.to_frame().set_index(["track", "method"])["score"]
    assert list(board.to_frame()["track"].unique()) == ["causes", "moments", "faults"]
    assert scores["causes"][only[:3]].tolist() == pytest.approx([1, 1, 1])
    assert "first 64 steps" in str(board)


def test_the_page_and_the_figures_show_a_name_as_text():
    name = "=<b>$x^$"
    board = ces.evaluate({name: late}, **KEY)
    files = board.files()
    assert "=&lt;b&gt;$x^$" in files["ranking.html"] and "<b>" not in files["ranking.html"]
    assert f"'{name}" in set(pd.read_csv(io.StringIO(files["ranking.csv"]))["method"])
    assert name in [text.get_text() for text in board.plot().axes[0].texts]
    assert board._repr_html_().startswith("<iframe")


@pytest.mark.parametrize(
    ("explainer", "message"),
    [
        (lambda p: 1 / 0, "on moments, key, seed 500, it raised ZeroDivisionError"),
        (lambda p: [1.0, 2.0], "2 scores for 48 steps"),
        (lambda p: np.full(48, np.nan), "step 0 is not finite"),
        (lambda p: [(0, "s0", "a0", 1)], "a list of 48 numbers"),
        (lambda p: p.branch(48, 1, None), "from 0 to 47"),
        (lambda p: p.branch(0, 2, lambda *_: [[0]]), "2 rows of finite actions"),
        (lambda p: p.intervene(0, "a0", np.ones((2**15, 7))), "sat out every case"),
    ],
)
def test_an_explainer_that_goes_wrong_loses_only_its_own_row(explainer, message):
    board = ces.evaluate({"bad": explainer}, **KEY)
    assert message in board.errors["bad"]
    assert set(board.to_frame()["method"]) == {"last_steps", "random"}


def test_a_killed_run_resumes_and_a_finished_one_calls_the_users_code_again(command, tmp_path):
    (tmp_path / "dying.py").write_text(
        "import os, signal\n"
        "def steps(problem):\n"
        "    with open('calls', 'a') as file:\n"
        "        file.write('x')\n"
        "    if os.path.getsize('calls') == 2:\n"
        "        os.kill(os.getpid(), signal.SIGKILL)\n"
        "    return problem.episode.rewards\n"
    )
    arguments = "evaluate --explainer dying:steps --track moments --group key --quick --only random"
    arguments = [*arguments.split(), "--out", "board"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    killed = subprocess.run([sys.executable, "-m", "ces", *arguments], env=environment, check=False)
    assert killed.returncode == -signal.SIGKILL and not Path("board/ranking.csv").exists()

    status, resumed, errors = command(*arguments)
    assert status == 0 and "Found 1 of 2 cases" in errors and Path("calls").read_text() == "xxx"
    assert command(*arguments)[1] == resumed and Path("calls").read_text() == "xxxxx"


def test_a_resumed_run_notices_an_edit_to_a_module_that_the_explainer_imports(
    monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(Path.cwd())
    Path("weights.py").write_text("SIGN = 1")
    Path("stopping.py").write_text(
        "calls = []\n"
        "def steps(problem):\n"
        "    import weights\n"
        "    calls.append(weights.SIGN)\n"
        "    if len(calls) == 2:\n"
        "        raise KeyboardInterrupt\n"
        "    return weights.SIGN * problem.episode.rewards\n"
    )
    import stopping

    with pytest.raises(KeyboardInterrupt):
        ces.evaluate(stopping.steps, out="board", **KEY)
    Path("weights.py").write_text("SIGN = -1")
    del sys.modules["weights"]
    ces.evaluate(stopping.steps, out="board", **KEY)
    assert stopping.calls == [1, 1, -1, -1]


def test_a_users_file_is_never_overwritten(tmp_path):
    (tmp_path / "ranking.csv").write_text("my own")
    with pytest.raises(ces.InputError, match="would overwrite"):
        ces.evaluate(lambda problem: pytest.fail("the work began"), out=tmp_path, **KEY)
    assert (tmp_path / "ranking.csv").read_text() == "my own"


def test_a_failure_of_the_agent_names_the_seed():
    class Brittle(Tanks):
        def reset(self, *, seed=None, options=None):
            assert seed != 500
            return super().reset(seed=seed)

    with pytest.raises(ces.InputError, match="on causes, valves, seed 500"):
        ces.evaluate(agent=valves, env=Brittle, tracks="causes", only="random", quick=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"explainer": "mine:f"}, "is a function"),
        ({"explainer": {"shap": print}}, "two rows"),
        ({"groups": ["moon"]}, "choose from generated"),
        ({"groups": ["moon"], "suite": 1}, "choose from generated"),
        ({"out": __file__}, "not a writable folder"),
        ({"tracks": "cause"}, "choose from causes"),
        ({"tracks": "parents", "groups": "key"}, "no case on parents"),
        ({"only": "best"}, "unknown entrant"),
        ({"suite": 4}, "choose 1, 2 or 3"),
        ({"suite": 2, "tracks": "bugs"}, "unknown track"),
        ({"suite": 1, "tracks": "causes"}, "suite 1 takes no"),
        ({"seed": -1}, "whole number"),
        ({"env": "CartPole-v1"}, "needs an agent"),
        ({"agent": valves, "env": Tanks, "tracks": "parents"}, "known truth"),
    ],
)
def test_bad_arguments_are_refused_before_the_work(arguments, message):
    with pytest.raises(ces.InputError, match=message):
        ces.evaluate(**arguments)


def test_an_explainer_keeps_a_name_that_suite_2_has_since_taken():
    board = ces.evaluate({"last_steps": lambda problem: -late(problem)}, **KEY)
    ours = ces.evaluate(**KEY).to_frame()
    assert "in place of our entrant" in str(board) and not board.to_frame().equals(ours)


def test_an_agent_with_nothing_to_explain_gets_no_ranking_and_the_reasons():
    def idle(observations):
        return np.zeros((len(observations), 2))

    tracks = ["causes", "faults"]
    board = ces.evaluate(agent=idle, env=Tanks, tracks=tracks, only="occlusion", quick=True)
    assert board.to_frame().empty and "within noise" in board.files()["ranking.html"]
    assert "no fault can be planted" in str(board)
