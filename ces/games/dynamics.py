"""The simulator's game: the state at a frame's stop, from its start and its actions."""

import numpy as np

from ces.core.episode import Background, Episode
from ces.core.features import column_owners, encode_all, mix
from ces.engines.access import Access
from ces.games.game import ALL, GameLayout, Outcomes

_PLAN_BYTES = 64_000_000  # of the action plans in one batch


class DynamicsGame:
    """f(x_S, X_rest) of equation 3.6. Inputs are the states and then the actions.

    `real` (steps, actions) is played by the actions in the subset, and `swaps`
    (background, steps, actions) by the others.
    """

    def __init__(
        self,
        access: Access,
        episode: Episode,
        start: int,
        background: Background,
        real: np.ndarray,
        swaps: np.ndarray,
        *,
        past_end: bool,
        drop_invalid: bool,
    ) -> None:
        self.access, self.episode, self.start = access, episode, start
        self.samples, self.real, self.swaps = background.states, real, swaps
        self.past_end = past_end
        # Where the recorded frame itself ends on its first step, a rollout that does so is valid.
        self.drop_invalid = drop_invalid and not (episode.terminated and start == len(episode) - 1)
        states = episode.state_variables
        inputs = states + episode.action_variables
        live = np.array([variable.settable for variable in inputs])
        self.layout = GameLayout(
            inputs, states, column_owners(states), live, len(background), background.state_spread
        )

    @property
    def content(self) -> tuple[object, ...]:
        """All that the values depend on, the env aside."""
        rules = self.access.name, self.start, self.past_end, self.drop_invalid
        return self.episode.digest, rules, self.samples, self.real, self.swaps

    def evaluate(self, masks: np.ndarray, samples: slice = ALL) -> Outcomes:
        patterns = 2 ** self.real.shape[1]
        size = max(1, _PLAN_BYTES // self.swaps.nbytes)
        size = len(masks) if size >= patterns else size
        parts = [self._batch(masks[i : i + size], samples) for i in range(0, len(masks), size)]
        return Outcomes(*map(np.concatenate, zip(*parts, strict=True)))

    def endpoint(self) -> np.ndarray:
        """(states,): f(x), the full subset's rollout."""
        state = self.episode.states[[self.start]]
        return self.access.rollout(
            self.episode,
            self.start,
            state,
            self.real[None],
            np.zeros(1, int),
            past_end=self.past_end,
        ).states[0]

    def _batch(self, masks: np.ndarray, samples: slice) -> Outcomes:
        variables, others = self.layout.outputs, self.samples[samples]
        width, count = len(variables), len(others)
        states = mix(variables, masks[:, None, :width], self.episode.states[self.start], others)
        patterns, pattern_of = np.unique(masks[:, width:], axis=0, return_inverse=True)
        plans = np.where(patterns[:, None, None, :], self.real, self.swaps[samples])
        ends = self.access.rollout(
            self.episode,
            self.start,
            np.concatenate(states),
            plans.reshape(-1, *self.real.shape),
            (pattern_of[:, None] * count + np.arange(count)).ravel(),
            past_end=self.past_end,
        )
        valid = ends.valid.reshape(len(masks), count) | (not self.drop_invalid)
        valid[masks[:, self.layout.live].all(axis=1)] = True
        return Outcomes(encode_all(self.layout.outputs, ends.states.reshape(states.shape)), valid)
