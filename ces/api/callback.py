"""`ces.DependenceCallback`. Importing this loads stable-baselines3, and so torch."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from inspect import signature
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from gymnasium.spaces import Box
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnvWrapper

from ces.agents.policy import Policy
from ces.agents.protocol import Agent
from ces.auditing.reliance import reliance_among
from ces.core.errors import InputError, notify
from ces.core.features import columns_of
from ces.core.seeds import generator
from ces.core.variables import names_of
from ces.envs import Groups, Names, open_env
from ces.envs.adapter import Adapter
from ces.envs.custom import Observed
from ces.envs.naming import arranged
from ces.envs.spaces import width

_READABLE = ("stdout", "log")
_DATA = ("tensorboard", "json", "csv")
_PRINTED = 3  # states an action; the printed table has narrow cells
_MOST_COLUMNS = 1000  # each costs a call to the policy at every measurement
_PASSIVE = {"VecMonitor", "VecCheckNan", "VecVideoRecorder", "Monitor", "RecordEpisodeStatistics"}
_PASSIVE |= {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker"}
_STACKS = {"VecFrameStack": 1, "FrameStackObservation": 2}  # the axes of a stack of vectors


class DependenceCallback(BaseCallback):
    """Logs how far each action relies on each state: ``model.learn(n, callback=…)``.

    It asks the policy about observations that training has already made. It steps no env and draws
    from no shared generator, so the model ends as it would have without it. If it can't
    measure, it gives a notice and lets training go on. Behind a frame stack, a state is its values
    at all the stacked steps. Behind any other wrapper, the states are the columns s0, s1, ….

    Args:
        every: The timesteps between measurements. One more is taken when training ends.
        samples: How many observations of each such stretch to measure on.
        names, groups: As for `ces.explain`.
    """

    def __init__(
        self,
        *,
        every: int = 10_000,
        samples: int = 512,
        names: Names | None = None,
        groups: Groups | None = None,
    ) -> None:
        super().__init__()
        for name, value in ("every", every), ("samples", samples):
            if not isinstance(value, int | np.integer) or value < 2:
                raise InputError(f"{name} must be a whole number, 2 or more, not {value!r}")
        self._every, self._samples, self._names, self._groups = every, samples, names, groups
        self._seen: deque[np.ndarray] = deque(maxlen=int(samples))
        self._rows: list[tuple[int, str, str, float]] = []
        self._stopped = False

    def to_frame(self) -> pd.DataFrame:
        """A row for each measurement, action and state. A state that did not vary has NaN."""
        return pd.DataFrame(self._rows, columns=["timesteps", "action", "state", "reliance"])

    def _init_callback(self) -> None:
        envs, self._stopped = self.training_env, False
        with self._guarded():
            if hasattr(self.model.policy, "lstm_actor"):
                raise InputError("a recurrent policy also depends on its memory")
            takes_masks = "action_masks" in signature(self.model.policy.predict).parameters
            masked = takes_masks and envs.has_attr("action_masks")
            if width(envs.observation_space) > _MOST_COLUMNS:
                raise InputError(f"the observation has over {_MOST_COLUMNS:,} columns")
            self._columns, wrappers = Observed(envs), _active_wrappers(envs)
        if self._stopped:
            return
        # Statistics can be undone only if nothing has changed the observations since.
        self._normaliser = self.model.get_vec_normalize_env()
        if wrappers[:1] == ["VecNormalize"]:
            del wrappers[0]
        else:
            self._normaliser = None
        # Names that don't fit are the caller's mistake, which is raised before the first step.
        adapter = self._adapter(wrappers, masked)
        self._policy = Policy(Agent("the model", self._act, masked=masked), adapter)
        # Each sample takes a row from every env.
        self._stride = self._every // max(1, self._samples // envs.num_envs)
        self._sampled = self._measured = self.model.num_timesteps

    def _adapter(self, wrappers: list[str], masked: bool) -> Adapter:
        """The env's own variables where no wrapper may have moved them, and else its columns."""
        envs, movers = self.training_env, [name for name in wrappers if name != "VecNormalize"]
        spec, own, shape = envs.get_attr("spec", [0])[0], None, envs.observation_space.shape
        if (
            spec
            and str(spec.entry_point).startswith("gymnasium.envs")
            and set(movers) <= {*_STACKS}
        ):
            with suppress(InputError):
                own = open_env(spec.id, env_kwargs=spec.kwargs | {"render_mode": None}).adapter.base
        if own and not wrappers and own.observation_space.shape == shape:
            return arranged(own, self._names, self._groups, masked=masked)
        if (
            movers
            and isinstance(envs.observation_space, Box)
            and _STACKS.get(movers[0]) == len(shape)
        ):
            count = shape[1] if shape[1:] else shape[0] // envs.stacked_obs.n_stack
            with suppress(InputError):  # the names may be those of the stack's own columns
                return self._across_steps(own, count, masked)
        return arranged(self._columns, self._names, self._groups, masked=masked)

    def _across_steps(self, own: Adapter | None, count: int, masked: bool) -> Adapter:
        """Make one variable of each state's values in a stack whose steps have `count` columns."""
        index, columns = np.arange(count, dtype=float)[None], self._columns
        if own is None or not np.array_equal(own.to_states(index), index):
            step: Any = SimpleNamespace(action_space=columns.action_space)
            step.observation_space = Box(-np.inf, np.inf, (count,))
            own = Observed(step)
        single = arranged(own, self._names, self._groups)
        places = single.to_states(index)[0].astype(int)
        firsts = np.arange(0, len(columns.states), count)[:, None]
        members = {
            variable.name: (firsts + places[columns_of(single.states, i)]).ravel()
            for i, variable in enumerate(single.states)
        }
        columns.actions = single.actions
        return arranged(columns, None, members, masked=masked)

    def _on_step(self) -> bool:
        with self._guarded():
            if not self._stopped and self.num_timesteps - self._sampled >= self._stride:
                self._sample()
            if not self._stopped and self.num_timesteps - self._measured >= self._every:
                self._measure()
        return True

    def _on_training_end(self) -> None:
        if not self._stopped:
            with self._guarded():
                self._measure()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """No fault of a measurement is worth a training run."""
        try:
            yield
        except Exception as error:
            self._stopped = True
            with suppress(Warning):  # where warnings are errors
                notify(f"DependenceCallback stops measuring, and training goes on: {error}")

    def _sample(self) -> None:
        raw = self._normaliser.get_original_obs() if self._normaliser else self.locals["new_obs"]
        rows = np.array(self._policy.adapter.to_states(raw))
        if self._policy.adapter.masked:
            masks = np.reshape(self.training_env.env_method("action_masks"), (len(rows), -1))
            rows[:, -masks.shape[1] :] = masks
        self._seen.extend(rows)
        self._sampled = self.num_timesteps

    def _act(self, observations: Any, **masks: np.ndarray) -> np.ndarray:
        normaliser, policy = self._normaliser, self.model.policy
        seen = normaliser.normalize_obs(observations) if normaliser else observations
        training = policy.training
        try:
            return policy.predict(seen, deterministic=True, **masks)[0]
        finally:
            policy.set_training_mode(training)

    def _measure(self) -> None:
        self._measured = self.num_timesteps
        if len(self._seen) < 2:
            return
        adapter, rng = self._policy.adapter, generator("training", self.num_timesteps)
        table = reliance_among(self._policy, np.array(self._seen), rng)
        # An on-policy model learns once more after its last step, and that measurement wins.
        self._rows = [row for row in self._rows if row[0] != self.num_timesteps]
        for action, values in zip(names_of(adapter.actions), table.tolist(), strict=True):
            leans = dict(zip(names_of(adapter.states), values, strict=True))
            self._rows += [(self.num_timesteps, action, *pair) for pair in leans.items()]
            for state, value in leans.items():
                self.logger.record(f"reliance/{action}/{state}", value, exclude=_READABLE)
            most = sorted((s for s in leans if leans[s] >= 0.005), key=lambda s: -leans[s])
            text = ", ".join(f"{state} {leans[state]:.2f}" for state in most[:_PRINTED])
            self.logger.record(f"reliance/{action}", text or "none found", exclude=_DATA)


def _active_wrappers(envs: Any) -> list[str]:
    """Name the wrappers that may change observations, outermost first."""
    names: list[str] = []
    while isinstance(envs, VecEnvWrapper):
        names, envs = [*names, type(envs).__name__], envs.venv
    text = envs.env_method("__str__", indices=[0])[0]  # such as <Monitor<TimeLimit<Env<ID>>>>
    inner = re.findall(r"<(\w+)(?:,[^<]*)?(?=<\w+[<, ])", text)
    return [name for name in names + inner if name not in _PASSIVE]
