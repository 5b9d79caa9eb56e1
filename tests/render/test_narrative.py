from pathlib import Path

import numpy as np
import pytest

import ces
from ces.core.records.coverage import Omission
from ces.core.records.explanation import ReturnEffect
from ces.core.records.words import Words
from ces.render.text.narrative import story, tell
from ces.render.text.phrases import WIDTH, percent
from tests.toys import explain_tanks

FIXTURES = Path(__file__).parents[1] / "formats" / "fixtures"
SMALL = ces.Settings(background=16, background_episodes=4, bootstrap=0, effect_swaps=8, redraws=2)


@pytest.fixture(scope="module")
def tanks():
    return explain_tanks(seed=3, names=["left", "right", "gauge", "fill", "drain"])


def flat(explanation, detail="normal"):
    return " ".join(tell(explanation, detail).split())


def released(agent, **options):
    return ces.explain(ces.load_agent(agent), pictures=False, **{"settings": SMALL} | options)


def test_a_failure_opens_with_its_turning_point_and_rescue(crash):
    lines = str(crash).splitlines()
    assert "crashed after" in lines[0]
    assert lines[1].startswith(f"Turning point: step {crash.diagnosis.turning_point}")
    assert lines[2].startswith("Rescue: ")


def test_it_speaks_in_the_env_s_words_and_states_no_unmeasured_negative(crash):
    assert "Main engine: on throughout. Falling makes it fire harder." in flat(crash)
    for detail in ("brief", "normal", "full"):
        assert not {"typical", "path"} & set(flat(crash, detail).split())


def test_like_frames_are_told_once():
    balanced = released("cartpole-good", env_kwargs={"max_episode_steps": 150})
    (scene,) = story(balanced).scenes
    assert len(balanced.frames) >= 6 and scene.acts[0].doing.startswith("Alternates push")
    assert len(story(balanced, "full").scenes) == len(balanced.frames)


def test_a_route_is_told_as_legs():
    text = flat(released("taxi-good"))
    assert "To the passenger: go north, go east ×3, go south ×2, pick up." in text
    assert "To the destination: go north ×2, go west ×3, go south ×2, drop off." in text


def test_a_cycle_is_told_as_one_period_and_its_count(make_gait):
    text = flat(make_gait())
    assert "A cycle of 30 steps repeats 9 times" in text
    assert text.count("Steps ") <= 2


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["lander-good", "cartpole-good", "taxi-good", "hopper"])
def test_it_takes_forty_lines_or_fewer(agent):
    lines = str(released(agent, seed=500, settings=None)).splitlines()
    print(f"{agent}: {len(lines)} lines")
    assert len(lines) <= 40 and max(map(len, lines)) <= WIDTH


def test_without_words_it_uses_the_names(tanks):
    left = [row[0] for row in tanks.trajectory.states]
    assert left[0] > 0 and "fill: a higher left makes it lower fill (throughout)." in flat(tanks)
    assert f"fill rises from {-left[0]:.2f} to" in flat(tanks)


def test_a_user_s_words_name_ranges_and_directions(tanks):
    words = {
        "left": Words(name="level", low="running dry", high="brimming"),
        "fill": Words(name="pump", low="drain", high="pump", labels=["back", "off"], cuts=[-0.7]),
    }
    text = flat(tanks.model_copy(update={"words": words}))
    back = sum(row[0] < -0.7 for row in tanks.trajectory.actions)
    assert "brimming makes it drain" in text and 0 < back < 24
    assert text.count("Pump: back") + text.count("Pump: off") >= 2


@pytest.mark.parametrize(
    ("interval", "until", "told"),
    [
        ((1, 9), None, "Return +5."),
        ((-1, 11), None, "No clear effect on return."),
        ((1, 9), 8, "Return* +5."),
    ],
)
def test_a_sign_is_claimed_only_where_its_interval_has_one(make_explanation, interval, until, told):
    explanation = make_explanation(frames=1)
    conduct = explanation.frames[0].conduct
    effect = ReturnEffect(change=5, low=interval[0], high=interval[1], swaps=8, until=until)
    conduct["main"] = conduct["main"].model_copy(update={"return_effect": effect})
    assert [act.worth for act in story(explanation).scenes[0].acts] == [told, ""]
    assert flat(explanation).count("against swapping") == 1


def test_detail_changes_only_the_telling(tanks):
    before = tanks.to_dict()
    brief, normal, full = (tell(tanks, detail) for detail in ("brief", "normal", "full"))
    assert len(brief) < len(normal) < len(full)
    assert normal == str(tanks)
    assert tanks.to_dict() == before
    with pytest.raises(ces.InputError, match="brief, normal, full"):
        tell(tanks, "loud")


def test_full_detail_has_every_edge_and_effect(crash):
    text = flat(crash, "full")
    assert text.count("strength ") == sum(
        edge.strength is not None for frame in crash.frames for edge in frame.edges
    )
    effects = sum(len(frame.effects) for frame in crash.frames)
    assert text.count(" higher at step") + text.count(" lower at step") == effects > 0
    assert text.count("95% interval") == len(crash.frames) * len(crash.actions)


def test_the_thesis_preset_keeps_the_thesis_s_form():
    explanation = explain_tanks(preset="thesis", seed=3, explain_every_action=True)
    text = flat(explanation)
    last = next(frame for frame in explanation.frames if any(frame.causes.values()))
    assert text.count("Steps ") == len(explanation.frames) and "Expected values" in text
    (action, (cause, *_)), *_ = ((a, found) for a, found in last.causes.items() if found)
    (step,) = last.conduct[action].steps
    assert f"{cause} is {explanation.state_at(cause, step):.2f} (step {step}" in text


def test_a_release_s_sampled_directions_are_not_told_as_the_frame_s():
    old = ces.load(FIXTURES / "explanation-1.json")
    assert "makes it" not in flat(old, "full") and "no path" not in flat(old, "full")
    assert "goes by" in flat(old)
    assert flat(old, "full").count("would") == flat(old, "full").count("steps examined, ")


def test_a_stretch_of_a_bare_log_says_once_what_was_not_examined(make_explanation):
    whole = make_explanation(frames=4)
    omission = Omission(what="effects", why="there is no env")
    changes = {"seed": None, "total_reward": None, "omitted": [omission]}
    text = flat(whole.model_copy(update={"frames": whole.frames[1:3], **changes}))
    assert text.startswith("x in angle: ended after 40 steps Only steps 10-30 are explained")
    assert text.count("Not examined: effects") == 1 and "Steps 0-" not in text


def test_a_large_body_is_told_by_its_leading_actions(make_explanation):
    states, actions = [f"s{i}" for i in range(50)], [f"a{i}" for i in range(17)]
    large = make_explanation(frames=40, length=25, states=states, actions=actions)
    assert len(tell(large).splitlines()) <= 40 and "11 more actions" in tell(large)
    assert all(f"  {action} holds at" in tell(large, "full") for action in actions)


def test_a_bad_replay_is_flagged(make_explanation):
    assert "replays steps 10-20 badly" in flat(make_explanation())
    assert "2.0 standard deviations off" in flat(make_explanation(), "full")


def test_only_none_and_all_are_rounded_to_the_ends():
    shares = np.array([0, 0.004, 0.5, 0.996, 1])
    assert [*map(percent, shares)] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_a_name_cannot_steer_the_terminal(make_explanation):
    assert "\x1b" not in tell(make_explanation(states=["\x1b[2J", "b"]), "full")
