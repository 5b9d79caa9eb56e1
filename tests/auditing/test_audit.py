"""`ces audit`: its folder, its summary and its reader."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ces
from ces.auditing.summary import summarise_audit
from ces.formats.audit import Rescued, audit_json, read_audit
from ces.render.text.audit import summary_text
from tests.auditing.audits import FIXTURE, altered
from tests.toys import Tanks, set_tanks, valves

TANKS = ["tests.toys:valves", "--env", "tests.toys:Tanks", "--env-kwargs", '{"steps": 6}']
OWN = ["--set-state", "tests.toys:set_tanks", "--names", "left,right,=gauge", "--background", "8"]
OWN += ["--set", "redraws=2", "--set", "diagnose=false"]


def test_an_own_env_is_audited_and_the_same_input_gives_the_same_bytes(command, tmp_path):
    runs = [command("audit", *TANKS, *OWN, "--episodes", 3, "--out", out) for out in "ab"]
    status, out, _ = runs[0]
    assert status == 0 and out == (tmp_path / "a/audit.txt").read_text()
    assert "a0: left 100%\n  a1: right 100%\nNever a cause: =gauge" in out
    for file in (path for path in (tmp_path / "a").rglob("*") if path.is_file()):
        assert file.read_bytes() == (tmp_path / "b" / file.relative_to(tmp_path / "a")).read_bytes()
    summary = json.loads((tmp_path / "a/summary.json").read_text())
    pages = [run["page"] for run in summary["runs"] if run["page"]]
    assert pages and all((tmp_path / "a" / page).exists() for page in pages)
    assert ces.load(tmp_path / "a/episodes/2.json").seed == 2
    assert command("compare", "a", "b")[0] == 0


def test_the_summary_tells_how_failures_differ():
    audit = read_audit(FIXTURE)
    runs = [
        run.model_copy(
            update={
                "success": run.seed > 1,
                "outcome": "landed" if run.seed > 1 else "crashed",
                "total_reward": float(run.seed),
                "dependence": [[1, 0, 0.75 * (run.seed < 2)], [0, 1, 0]],
                "bad_frames": int(run.seed == 3),
            }
        )
        for run in audit.runs
    ]
    summary = summarise_audit(audit.model_copy(update={"runs": runs}))
    contrast = summary["contrast"]
    assert (contrast["failures"], contrast["successes"]) == (2, 3)
    assert summary["failure_groups"][0]["outcome"] == "crashed"
    gap = {"failure": 0.75, "success": 0, "low": 0.75, "high": 0.75}
    assert contrast["differences"] == [{"action": "a0", "state": "s2", **gap}]
    assert summary["dependence"]["a0"] == pytest.approx({"s0": 1, "s1": 0, "s2": 0.3})
    reasons = {pick["seed"]: pick["reason"] for pick in summary["look_at"]}
    assert "lowest return" in reasons[0] and "success" in reasons[2] and "replay" in reasons[3]


def test_one_step_of_a_constant_policy_is_audited(tmp_path):
    found = ces.audit(
        lambda observations: 0 * valves(observations),
        Tanks(steps=1),
        set_state=set_tanks,
        episodes=1,
        background=4,
        out=tmp_path,
    )
    assert "a0: no cause found" in str(found) and ces.compare(tmp_path, found).passed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"episodes": 0}, "from 1 to 1,000"),
        ({"seed": 995}, "kept for backgrounds"),
        ({"measures": ["beauty"]}, "choose from size"),
        ({"out": __file__}, "not a writable folder"),
    ],
)
def test_bad_arguments_are_refused_before_the_agent_is_opened(arguments, message):
    with pytest.raises(ces.InputError, match=message):
        ces.audit("nobody.zip", **arguments)


@given(st.data())
def test_a_damaged_audit_is_refused_or_is_still_the_same_audit(tmp_path_factory, data):
    content = FIXTURE.read_bytes()
    start = data.draw(st.integers(0, len(content) - 1))
    length = data.draw(st.sampled_from([0, 1, 20, len(content)]))
    patch = data.draw(st.binary(max_size=3) | st.sampled_from([b"7", b"NaN", b"null", b"[]"]))
    path = tmp_path_factory.getbasetemp() / "audit.json"
    path.write_bytes(content[:start] + patch + content[start + length :])
    try:
        found = read_audit(path)
    except ces.InputError as error:
        assert "audit.json" in str(error)
    else:
        assert found == read_audit(FIXTURE)


def test_a_newer_format_and_a_folder_that_is_no_audit_are_refused(tmp_path):
    with pytest.raises(ces.InputError, match=r"holds no audit\.json"):
        read_audit(tmp_path)
    (tmp_path / "audit.json").write_text('{"format": 99}')
    with pytest.raises(ces.InputError, match="upgrade"):
        read_audit(tmp_path)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_format_opens_whole_and_compares_with_the_other(version):
    path = FIXTURE.with_name(f"audit-{version}.json")
    found = ces.load(path)
    assert found.format == version and audit_json(found) == path.read_text()
    assert ces.compare(FIXTURE, found, rules="a0 must depend on s0").rules[0].verdict == "kept"


def test_an_action_that_was_not_examined_is_not_said_to_have_no_cause():
    nothing = {"dependence": [[[0] * 3] * 2] * 5}
    partly, never = (
        summarise_audit(altered(examined=[e] * 5, **nothing)) for e in ([0, 1], [0, 0])
    )
    assert "a0: not examined\n  a1: no cause found\nNever a cause where" in summary_text(partly)
    assert never["unused"] == [] and "Never a cause" not in summary_text(never)


def test_a_median_of_two_rescues_lies_between_them():
    rescues = [
        Rescued(action="a0 high", steps=steps, turning_point=1, total_reward=0) for steps in (2, 5)
    ]
    audit = altered(
        success=[False] * 2 + [True] * 3, rescue=rescues + [None] * 3, rescue_sought=[True] * 5
    )
    assert summarise_audit(audit)["failure_groups"][0]["rescue_steps"] == 3.5
