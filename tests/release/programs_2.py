"""What users wrote by following the second release's guides. These stay as they are."""

import gymnasium as gym
import numpy as np


class Tank(gym.Env):
    """A tank must be full at the end. Its state can't be set, and its two gauges are idle."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    observation_space, action_space = gym.spaces.Box(-9, 9, (3,)), gym.spaces.Box(0, 1, (1,))

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(0, 0.3, 3)  # level, two gauges
        return self.state.astype(np.float32), {}

    def step(self, action):
        self.state[0] += 0.1 * action[0]
        info = {"is_success": bool(self.state[0] > 0.8)}
        return self.state.astype(np.float32), -abs(self.state[0] - 1), False, False, info

    def render(self):
        picture = np.full((24, 16, 3), 255, np.uint8)
        picture[max(0, 23 - int(16 * self.state[0])) :] = 40, 90, 200
        return picture


def make_env(render_mode=None):
    return gym.wrappers.TimeLimit(Tank(render_mode), 16)


def filler(observations):
    return np.clip(5 * (1 - observations[:, :1]), 0, 1)


def quitter(observations):
    """It takes the level for twice what it is."""
    return filler(2 * observations)


def keep_one(problem):
    edges = []
    for frame in range(len(problem.frames)):
        for target in problem.targets:
            inputs = problem.inputs(target)
            everything = np.ones((1, len(inputs)), bool)
            one_each = np.eye(len(inputs), dtype=bool)
            values, valid = problem.intervene(frame, target, np.vstack([everything, one_each]))
            errors = ((values[1:] - values[0]) ** 2).sum(axis=2)
            mean_errors = (errors * valid[1:]).sum(axis=1) / np.maximum(valid[1:].sum(axis=1), 1)
            for source, error in zip(inputs, mean_errors, strict=True):
                edges.append((frame, source, target, -error))
    return edges


def windows(problem):
    steps = len(problem.episode.rewards)
    actions = problem.random_actions(8)
    scores = np.zeros(steps)
    for start in range(0, steps, 4):

        def controller(step, rows, states, stop=start + 4):
            return actions[rows, step] if step < stop else problem.policy(states)

        returns = problem.branch(start, 8, controller).rewards.sum(axis=1)
        scores[start : start + 4] = np.abs(returns - problem.episode.rewards[start:].sum()).mean()
    return scores


def all_rounder(problem):
    """Enters every track, and uses what the first release's problems did not offer."""
    assert problem.track in ("causes", "parents", "faults", "moments")
    assert problem.budget > 0
    if problem.track != "moments":
        assert problem.targets == (
            problem.states if problem.track == "parents" else problem.actions
        )
        return keep_one(problem)
    assert problem.targets == []
    played = problem.branch(1, 2, lambda step, rows, states: problem.policy(states), steps=3)
    assert played.states.shape == (2, 4, len(problem.states))
    assert played.lengths.tolist() == [3, 3]
    assert np.allclose(played.rewards, problem.episode.rewards[1:4], atol=1e-4)
    return windows(problem)


def abstainer(problem):
    raise NotImplementedError("needs gradients")
