"""An agent seen in the env's variables, with its answers checked."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ces.agents import as_agent
from ces.envs.world import World
from ces.errors import InputError


class Policy:
    def __init__(self, agent: Any, world: World) -> None:
        self.agent, self.adapter = as_agent(agent), world.adapter
        if hasattr(self.agent, "check"):
            self.agent.check(world.env)
        self.name: str = str(
            getattr(self.agent, "name", None)
            or getattr(self.agent, "__name__", type(self.agent).__name__).strip("<>")
        )
        self.digest: str | None = getattr(self.agent, "digest", None)
        """The weights' hash. Only agents that CES loaded have one, and those are thread-safe."""
        self._continuous = isinstance(self.adapter.action_space, spaces.Box)
        self._widths = np.array([variable.width for variable in self.adapter.actions])

    def __call__(self, states: np.ndarray, step: int | None = None) -> np.ndarray:
        """(n, states) -> (n, actions). `step` is only for error messages."""
        return self.act(self.adapter.to_observations(states), step, " of an intervention")

    def act(self, observations: np.ndarray, step: int | None, context: str) -> np.ndarray:
        """(n, ...) raw observations -> (n, actions)."""
        count, wanted = len(observations), len(self._widths)
        place = "" if step is None else f" at step {step}{context}"
        try:
            answer = np.asarray(self.agent(observations), float)
        except Exception as error:
            raise InputError(
                f"the agent raised {type(error).__name__}{place}, given a batch of observations "
                f"of shape {observations.shape}: {error}"
            ) from error
        if answer.size != count * wanted or (count > 1 and len(answer) != count):
            raise InputError(
                f"the agent gave shape {answer.shape}{place} for {count} observation(s); it must "
                f"map a batch to a batch of shape {(count, *self.adapter.action_space.shape)}"
            )
        if not np.isfinite(answer).all():
            raise InputError(f"the agent gave a NaN or infinite action{place}")
        actions = self.adapter.to_actions(answer.reshape(count, wanted))
        if not self._continuous:
            wrong = (actions != np.rint(actions)) | (actions < 0) | (actions >= self._widths)
            if wrong.any():
                raise InputError(
                    f"the agent gave the action {answer.ravel()[wrong.argmax()]:g}{place}, "
                    f"which is not in {self.adapter.action_space}"
                )
        return actions
