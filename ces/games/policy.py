"""The policy's game: the actions at a few steps of a frame, from the states at those steps."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ces.agents.policy import Policy
from ces.core.episode import Background, Episode
from ces.core.features import flagged, mix
from ces.core.parallel import core_count
from ces.games.game import ALL, GameLayout, Outcomes, to_subsets
from ces.games.history import History

_BATCH = 32_768  # fixed, since a network's output depends on its batch in the last digits
_BATCH_BYTES = 2**26


class PolicyGame:
    """f(x_S, X_rest) of equation 3.9. `steps[a]` lists the steps at which action a is examined.

    The outputs at each step get their own columns, so that errors add up over the steps and
    opposite errors can't cancel. For an agent that remembers, a state is replaced at earlier
    steps too.
    """

    def __init__(
        self,
        policy: Policy,
        episode: Episode,
        background: Background,
        steps: Sequence[Sequence[int]],
        history: History | None = None,
    ) -> None:
        self.policy, self.episode, self.steps = policy, episode, steps
        self.history = None
        if policy.agent.remembers:
            self.history = history or History(policy, episode, background)
        self.samples = background.states[: self.history and self.history.samples]
        inputs, outputs = episode.state_variables, episode.action_variables
        widths = [len(own) * variable.width for own, variable in zip(steps, outputs, strict=True)]
        owners = np.repeat(np.arange(len(outputs)), widths)
        self.layout = GameLayout(
            inputs,
            outputs,
            owners,
            np.ones(len(inputs), bool),
            len(self.samples),
            background.action_spread,
        )

    @property
    def content(self) -> tuple[object, ...]:
        """All that the values depend on, the agent aside."""
        return self.episode.digest, self.steps, self.samples, self.history and self.history.content

    def evaluate(self, masks: np.ndarray, samples: slice = ALL) -> Outcomes:
        steps = sorted({step for own in self.steps for step in own})
        others = self.samples[samples]
        if self.history:
            answers = self.history.answers(masks, np.arange(len(self.samples))[samples], steps)
        elif self.policy.digest and len(masks) * len(others) >= _BATCH // 4:
            with ThreadPoolExecutor(core_count()) as pool:
                answers = list(pool.map(lambda step: self._answers(masks, others, step), steps))
        else:
            answers = [self._answers(masks, others, step) for step in steps]
        blocks = [
            variable.encode(answers[steps.index(step)][..., a])
            for a, variable in enumerate(self.layout.outputs)
            for step in self.steps[a]
        ]
        return Outcomes(np.concatenate(blocks, axis=-1), np.ones(blocks[0].shape[:2], bool))

    def _answers(self, masks: np.ndarray, others: np.ndarray, step: int) -> np.ndarray:
        """(masks, samples, actions)."""
        real, count, variables = self.episode.states[step], len(others), self.layout.inputs
        # Masks that differ only in inputs that the sample shares, such as flags, give the same row.
        telling = to_subsets(masks)[:, None] & to_subsets(flagged(variables, others != real))
        _, first, back = np.unique(
            (telling * count + np.arange(count)).ravel(), return_index=True, return_inverse=True
        )
        answers, size = [], min(_BATCH, _BATCH_BYTES // real.nbytes)
        for i in range(0, len(first), size):
            mask, sample = np.divmod(first[i : i + size], count)
            seen = mix(variables, masks.take(mask, 0), real, others.take(sample, 0))
            answers.append(self.policy.at(self.episode, step, seen))
        return np.concatenate(answers).take(back, 0).reshape(len(masks), count, -1)
