"""What an audit can examine at each access level and budget, and what it says of the rest."""

import shutil
from pathlib import Path

import gymnasium as gym
import pytest

import ces
from tests.auditing.audits import QUICK
from tests.toys import Tanks, set_tanks, valves

TANKS = ["tests.toys:valves", "--env", "tests.toys:Tanks", "--episodes", 2, "--background", 8]
TANKS += ["--set", "redraws=2", "--set", "diagnose=false"]


def audited(env=lambda: Tanks(steps=6), **options):
    return ces.audit(valves, env, **{"episodes": 2, "settings": QUICK} | options)


def test_without_set_state_the_parents_are_not_examined_and_the_gate_still_works():
    replayed, whole = audited(), audited(set_state=set_tanks)
    assert replayed.dependence.tolist() == whole.dependence.tolist()
    measured = set(replayed.readings()["metric"])
    assert {"frame_fidelity", "stability", "cause_size", "effect_agreement"} <= measured
    assert "parent_size" in set(whole.readings()["metric"])
    assert not [name for name in measured if name.startswith(("parent", "edges"))]
    assert str(replayed).count("pass set_state") == 1
    comparison = ces.compare(whole, replayed, rules="a0 must depend on s0")
    assert comparison.passed and "parent_sufficiency" in comparison.unmeasured


@pytest.mark.parametrize("set_state", [None, set_tanks])
@pytest.mark.parametrize("budget", [3_000, 15_000])
def test_the_env_takes_no_more_steps_than_the_budget(monkeypatch, set_state, budget):
    steps, step = [], Tanks.step
    monkeypatch.setattr(Tanks, "step", lambda env, action: steps.append(1) or step(env, action))
    found = audited(
        Tanks, set_state=set_state, budget=budget, settings=QUICK.replace(diagnose=True)
    )
    assert len(steps) <= budget and found.budget.spent <= found.budget.limit == budget
    assert "a0: s0 100%" in str(found) and f"raise the audit's budget from {budget:,}" in str(found)


def test_a_log_is_audited_from_the_policy_alone(command, tmp_path):
    rows = ["episode,left,right,gauge,fill,drain,reward"]
    for number in range(6):
        played = ces.record(valves, Tanks(steps=8), seed=number)
        steps = zip(played.states, played.actions, played.rewards, strict=False)
        rows += [",".join(map(str, [number, *s, *a, r])) for s, a, r in steps]
    (tmp_path / "log.csv").write_text("\n".join(rows))
    audit = ["audit", "tests.toys:valves", "--log", "log.csv", "--states", "left,right,gauge"]
    audit += ["--actions", "fill,drain", "--rule", "fill must not depend on gauge"]
    status, out, _ = command(*audit, "--episodes", 2, "--seed", 4, "--out", "a")
    assert status == 0 and "fill: left 100%\n  drain: right 100%\nNever a cause: gauge" in out
    found = ces.load("a")
    assert found.seeds == [4, 5] and found.returns[1] == pytest.approx(played.total_reward)
    assert "fidelity" in found.runs[0].unmeasured and "stability" in found.runs[0].readings
    assert command("compare", "a", "a")[0] == 0
    status, _, err = command(*audit)
    assert status == 2 and "too few for 10" in err


def test_a_budget_that_affords_nothing_is_refused_with_the_share_that_it_gave():
    with pytest.raises(ces.InputError, match=r"seed 0: .* gets \d+ of the 100"):
        audited(budget=100)


def test_a_sensor_that_never_varied_is_not_tested_and_its_rule_does_not_pass(command):
    stuck = ["--env-kwargs", '{"steps": 4, "units": [1, 1, 0]}', "--measures", "size"]
    status, out, _ = command("audit", *TANKS, *stuck, "--rule", "a0 must not depend on s2")
    assert status == 1 and "Never a cause: none\nNever varied, so not tested: s2" in out
    assert "NOT TESTED: a0 must not depend on s2 (s2 never varied, so not tested)" in out


def test_rules_need_no_baseline(command, tmp_path):
    quick = ["--env-kwargs", '{"steps": 4}', "--measures", "size"]
    (tmp_path / "rules.txt").write_text("a0 must not depend on s2\nreturn must be at least -100")
    assert command("audit", *TANKS, *quick, "--rules", "rules.txt")[0] == 0
    status, out, _ = command(
        "audit", *TANKS, *quick, "--rule", "return must be at least 0", "--out", "a"
    )
    assert status == 1 and "BROKEN: return must be at least 0" in out
    assert not ces.load("a") and ces.load("a").failures == ["return must be at least 0"]
    status, _, err = command("audit", *TANKS, "--rule", "a0 must depend on vy", "--out", "b")
    assert status == 2 and "choose from s0" in err and not (tmp_path / "b").exists()


def test_a_group_is_one_variable_and_what_was_opened_is_said_and_stored(capsys):
    def wrapped():
        return gym.wrappers.TimeLimit(gym.wrappers.ClipReward(Tanks(), -1, 0), 5)

    found = audited(wrapped, groups={"pair": [1, 2]})
    assert found.states == ["s0", "pair"] and "a1: pair 100%" in str(found)
    assert (found.opened.wrappers, found.opened.time_limit) == (["ClipReward"], 5)
    assert capsys.readouterr().err.count(str(found.opened)) == 1


def test_failures_are_grouped_by_their_rescue_and_a_habit_is_listed():
    found = ces.audit(
        "cartpole-poor", episodes=2, settings=QUICK.replace(diagnose=True), measures=["size"]
    )
    groups = found.summary()["failure_groups"]
    assert sorted(seed for group in groups for seed in group["seeds"]) == [0, 1]
    assert all(group["rescue_sought"] for group in groups)
    habit = found.habits.habits[0]
    assert habit.total_reward > habit.return_before
    assert f"its input {habit.state}" in " ".join(str(found).split())


def test_a_folder_of_the_first_release_is_replaced_whole(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "release/fixtures/audit", tmp_path / "a")
    with pytest.warns(UserWarning, match="replaced the earlier audit"):
        audited(out=folder, episodes=1, measures=["size"])
    assert sorted(path.name for path in (folder / "episodes").iterdir()) == ["0.html", "0.json"]
    assert '../audit.html"' in (folder / "episodes/0.html").read_text()
