"""Causes of agents that remember, with the steps at which they were seen."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ces
from ces.envs.cues import ENV_ID, KINDS, CueCorridor

QUICK = ces.Settings(background=16, background_episodes=12, diagnose=False)


def last_causes(explanation):
    table = explanation.to_frame().query("kind == 'cause' and stop == stop.max()")
    return {row.source: (row.seen_start, row.seen_stop) for row in table.itertuples()}


@pytest.mark.parametrize("index", range(len(KINDS)))
def test_the_turn_is_put_down_to_its_cue_at_the_step_that_showed_it(index):
    env = CueCorridor(index)
    seen = env.reset(seed=1)[1]["seen"]
    explanation = ces.explain(
        env.corridor.agent, ENV_ID, env_kwargs={"index": index}, seed=1, settings=QUICK
    )
    found = last_causes(explanation)
    assert found.pop("junction")[1] == env.corridor.length
    assert found == {name: (step, step + 1) for name, step in seen.items()}


def test_a_log_is_enough(tmp_path):
    def agent(observations, memory):
        memory = np.where(
            observations[:, 0] != 0, observations[:, 0], 0 if memory is None else memory
        )
        return np.where(observations[:, 2] > 0, 1 + (memory > 0), 0), memory

    rng, rows = np.random.default_rng(0), []
    for episode in range(12):
        cue = rng.choice([-1, 1])
        for t in range(10):
            action = (t == 9) * (1 + (cue > 0))
            rows.append((episode, cue * (t == 2), rng.normal(), float(t == 9), int(action)))
    pd.DataFrame(rows, columns=["episode", "cue", "hum", "end", "action"]).to_csv(
        tmp_path / "log.csv", index=False
    )
    first, *others = ces.read_log(tmp_path / "log.csv", states=["cue", "hum", "end"])
    found = last_causes(ces.explain(agent, episode=first, others=others))
    assert found["cue"] == (2, 3)
    assert "hum" not in found


def test_a_delay_shifts_the_window_and_no_memory_leaves_the_frame_itself():
    def late(observations, memory):
        queue = observations[:, None].repeat(3, axis=1) if memory is None else memory
        return np.tanh(queue[:, 0, 2:] / 4), np.hstack([queue[:, 1:], observations[:, None]])

    options = {"env": gym.make("Pendulum-v1", 30), "frames": [0, 20, 30], "settings": QUICK}
    assert list(last_causes(ces.explain(late, **options)).values()) == [(17, 27)]
    prompt = ces.explain(lambda observations: np.tanh(observations[:, 2:] / 4), **options)
    assert list(last_causes(prompt).values()) == [(20, 30)]


def test_the_released_agents_cue_holds_in_a_plain_loop():
    agent = ces.load_agent("cue-recurrent")
    found = last_causes(ces.explain(agent, seed=1, settings=QUICK))
    assert found["blue"] == (1, 2)

    def last_turn(flipped_at):
        env, memory = gym.make(ENV_ID), None
        observation, _ = env.reset(seed=1)
        for step in range(12):
            batch = {name: value[None] for name, value in observation.items()}
            batch["blue"] = -batch["blue"] if step == flipped_at else batch["blue"]
            action, memory = agent(batch, memory)
            observation = env.step(action[0])[0]
        return action[0]

    assert [step for step in range(12) if last_turn(step) != last_turn(None)] == [1]


def test_a_diagnosis_rescues_an_agent_that_mistakes_its_cue():
    corridor = CueCorridor(0).corridor

    def contrary(observations, memory):
        return corridor.agent({**observations, "blue": -observations["blue"]}, memory)

    diagnosis = ces.diagnose(contrary, ENV_ID, seed=1, budget=20_000)
    assert diagnosis.rescue.start + len(diagnosis.rescue.actions) >= corridor.length
