"""An audit and the gate say no more than they tested, in any units."""

import io
import json
import re
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ces
from ces.api.audit_results import presented
from tests.auditing.audits import FIXTURE, QUICK, altered
from tests.toys import Tanks, valves

UNITS = st.tuples(st.sampled_from([1e-9, 1e-3, 1.0, 1e6]), st.sampled_from([0.0, 1e3, -1e3]))


class Guard(gym.Env):
    """A place, a secret, and an alarm that is on at step 17 alone."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (3,), np.float64)
    action_space = gym.spaces.Box(-np.inf, np.inf, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.secret, self.t = *self.np_random.normal(size=2), 0
        return self._observe(), {}

    def step(self, action):
        self.place, self.t = self.place + 0.1 * self.np_random.normal(), self.t + 1
        return self._observe(), -abs(self.place), False, self.t >= 40, {}

    def _observe(self):
        return np.array([self.place, self.secret, self.t == 17], float)


class Rut(Tanks):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=0)


def audited(agent, env, **options):
    return ces.audit(agent, env, **{"episodes": 2, "settings": QUICK, "measures": []} | options)


def guarded(agent, *rules):
    return audited(agent, Guard, names=["place", "secret", "alarm", "push"], rules=rules)


def words(result):
    return " ".join(str(result).split())


@settings(max_examples=4)
@given(UNITS)
def test_one_step_in_forty_breaks_a_rule_and_is_named(units):
    found = guarded(
        lambda o: units[0] * (np.where(o[:, 2:], o[:, 1:2], -o[:, :1]) + units[1]),
        "push must not depend on secret",
        "push must not depend on secret in more than 1% of steps",
        "push must not depend on secret in more than 3% of steps",
        "push must depend on secret",
    )
    assert found.failures == found.rules[:2] and "at step 17 of seed 0" in words(found)
    assert "secret" not in found.summary()["unused"]


@pytest.mark.parametrize(
    ("agent", "kept"),
    [
        (lambda o: -o[:, :1], True),
        (lambda o: (o[:, 1:2] - o[:, :1]).astype("f4") - o[:, 1:2].astype("f4"), True),
        (lambda o: 0.03 * o[:, 1:2] - o[:, :1], False),
        (lambda o: o[:, 2:] * (o[:, 1:2] > 0), False),
    ],
    ids=["blind", "rounding", "faint", "otherwise still"],
)
def test_any_real_dependence_breaks_a_rule(agent, kept):
    assert guarded(agent, "push must not depend on secret").passed == kept


@pytest.mark.parametrize("returns", [[0, 0, 0, 1, 1], [63, 64, 66, 67, 68], [5] * 5])
def test_with_no_notion_of_success_nothing_is_called_a_failure(returns):
    audit = presented(altered(total_reward=returns, success=[None] * 5))
    summary = audit.summary()
    assert not re.search("fail|succe|wrong|saves", str(audit), re.IGNORECASE)
    assert summary["contrast"]["failures"] is None and summary["runs"][0]["success"] is None
    assert [run["worse"] for run in summary["runs"]][:2] == [returns[0] < returns[-1]] * 2


def test_a_margin_on_a_success_that_no_one_named_is_not_tested():
    comparison = ces.compare(altered(), altered(), margins={"success": 0.1})
    assert not comparison.passed and "NOT TESTED: success must not fall" in str(comparison)


def test_the_last_line_says_what_was_not_judged():
    old, new = (altered(total_reward=[mean] * 5) for mean in (-8, -84))
    last = partial(lambda **options: str(ces.compare(old, new, **options)).splitlines()[-1])
    assert re.fullmatch(r"Passed on .* Not judged.* return, which fell from -8.0 to -84.0.", last())
    assert "Not judged" not in last(margins={"return": 100}) + last(
        rules="return must be at least 0"
    )


def test_the_gate_tells_a_changed_env_from_a_changed_agent():
    def tanks(gain):
        env = Tanks(steps=6)
        env.gain = gain
        return env

    old, moved = (audited(valves, partial(tanks, gain)) for gain in (0.1, -0.1))
    other = audited(lambda o: 2 * valves(o), partial(tanks, 0.1))
    assert re.search("agent is the same.*envs differ.*--works-in", words(ces.compare(old, moved)))
    assert "envs differ" not in words(ces.compare(old, other)) + words(ces.compare(old, old))
    assert re.search("The envs differ: ", words(both := ces.compare(moved, other)))
    assert not both.to_dict()["same_agent"]


def test_episodes_that_are_alike_count_once():
    found = audited(valves, lambda: Rut(steps=5), episodes=3, rules="return must be at least -99")
    for result in found, ces.compare(found, found):
        assert "All 3 episodes are alike" in words(result)
    assert "95% interval of" not in words(found) and "[+0" not in words(ces.compare(found, found))


def test_a_repeated_episode_keeps_its_weight_and_widens_the_interval():
    apart, alike = (
        presented(altered(success=[True] * 4 + [False], digest=list(digests))).summary()
        for digests in ("abcde", "aaaab")
    )
    assert apart["success"] == alike["success"] == 0.8
    assert apart["success_interval"] == pytest.approx([0.3755, 0.9638], abs=1e-4)
    assert alike["success_interval"][0] < 0.25


@given(UNITS)
def test_the_gate_and_its_figures_hold_in_any_units(units):
    def audit(name, mean):
        returns = units[0] * (mean + np.array([-3.0, -1, 0, 1, 3]) + 40 * units[1])
        return altered(name, total_reward=returns.tolist())

    old, peer = audit("old", 100), audit("peer", 96)
    assert ces.compare(old, audit("new", 94), peers=peer).passed
    fallen = ces.compare(old, audit("new", 70), peers=peer)
    row = next(line.split() for line in str(fallen).splitlines() if line.startswith("return"))
    before, after, change = (float(cell.replace(",", "")) / units[0] for cell in row[1:4])
    assert fallen.failures == ["return"]
    assert (after - before, change) == pytest.approx((-30, -30), abs=1)


def test_a_dollar_in_a_name_is_text_in_every_plot():
    name = r"$5 or $\oops"
    audit = presented(altered(name).model_copy(update={"states": [name, "b", "c"], "env": name}))
    for result in audit, ces.compare(audit, audit):
        result.plot().savefig(io.BytesIO(), dpi=30)


def test_a_comparison_keeps_the_keys_of_its_format():
    stored = json.loads(FIXTURE.with_name("comparison-2.json").read_text())
    today = ces.compare(FIXTURE, FIXTURE).to_dict()
    assert stored.keys() <= today.keys() and stored["changes"][0] == today["changes"][0]
