"""A loaded agent: a batch function that also knows what it was trained on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any
from weakref import WeakValueDictionary

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from ces.agents.convolution import Extractor
from ces.agents.network import Network, Normaliser
from ces.agents.sampling import Sampler
from ces.agents.spaces import column_sizes, describe, to_json, with_channels_first
from ces.core.errors import InputError, notify
from ces.core.hashing import content_hash
from ces.core.seeds import generator
from ces.envs.spaces import Batch, to_columns
from ces.envs.world import layers_of


class Originals(WeakValueDictionary[int, Any]):
    """Objects by their identity. They are neither kept alive nor sent to another process."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Originals, ()


@dataclass(frozen=True, eq=False)
class OwnEnv:
    """The env of a live model, where an id and its arguments can't rebuild it."""

    make: Callable[[], gym.Env] | None = None
    """Gives a private copy."""
    obstacle: str | None = None
    """Why there can be no copy."""
    originals: Originals = field(default_factory=Originals)
    """The user's own objects that a copy stands in for."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TrainedAgent(ABC):
    name: str
    observation_space: Any
    action_space: Any
    masked: bool = False
    """Whether it chooses only among the actions that the env's `action_masks()` allows."""
    remembers: bool = False
    """Whether it is called as ``actions, memory = agent(observations, memory)``."""
    sampled: bool = False
    """Whether it samples its actions. ``draws=``, each row's seed and step (n, 2), fixes them."""
    observation_bounds: list[np.ndarray] | None = None
    """The flattened bounds of its Box in training, which show whether frames were stacked."""
    normaliser: Normaliser | None = None
    env_id: str | None = None
    """The env that it was trained on, where its files say so."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    wrappers: tuple[str, ...] = ()
    """Class names of the wrappers that its env had in training."""
    wrapper_arguments: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By class name, where its files give them."""
    optional_wrappers: frozenset[str] = frozenset()
    """Those that the user may leave out, as they aren't known to change what it sees or does."""
    own_env: OwnEnv | None = None
    """For a live model whose env is more than an id and its arguments."""
    evaluation: tuple[float, ...] = ()
    """The returns that its training run measured for it."""
    statistics: str | None = None
    """Where its `normaliser` came from, for messages. It is usually a file's name."""

    def __post_init__(self) -> None:
        statistics, shape = self.normaliser, self.observation_space.shape
        if shape is None:
            shape = column_sizes(self.observation_space).shape
        if statistics and not statistics.mean.shape == statistics.scale.shape == shape:
            raise InputError(
                f"the VecNormalize statistics have shape {statistics.mean.shape} and the agent's "
                f"observations {shape}, so they come from another run"
            )

    def __repr__(self) -> str:
        return f"<agent {self.name}{f' for {self.env_id}' if self.env_id else ''}>"

    @abstractmethod
    def __call__(self, observations: Batch, action_masks: ArrayLike | None = None) -> np.ndarray:
        """(n, ...) raw observations -> (n, ...) actions, in the env's units.

        `action_masks` is (n, choices), and true for the actions that are legal.
        """

    @property
    @abstractmethod
    def digest(self) -> str:
        """A hash of all that decides its actions, and of nothing else."""

    def twin(self) -> "TrainedAgent | None":
        """Give the same policy sampled if it is deterministic, or the reverse, if it can be."""
        return None

    def check(self, env: gym.Env) -> None:
        """Refuse an env that this agent was not made for."""
        spec = env.unwrapped.spec
        target = spec.id if spec else type(env.unwrapped).__name__
        remedy = f"it is for {self.env_id}" if self.env_id else "name the env it was trained on"
        self._check_wrappers(env, target)
        if self.masked and not env.has_wrapper_attr("action_masks"):
            raise InputError(
                f"{self.name} chooses among legal actions, and {target} has no action_masks(); "
                "pass a factory that wraps it in its ActionMasker (--env MODULE:FACTORY)"
            )
        for role, ours, theirs in (
            ("observations", self.observation_space, env.observation_space),
            ("actions", self.action_space, env.action_space),
        ):
            if describe(ours, role) != describe(theirs, role):
                raise InputError(
                    f"{self.name} is an agent for another env: its {role} are "
                    f"{describe(ours, role)}, and those of {target} are "
                    f"{describe(theirs, role)}; {remedy}"
                )
        # A user's variant of the env is allowed, but not another stock env with the same spaces.
        classes = {_stock_class(self.env_id or ""), _stock_class(target)}
        if None not in classes and len(classes) > 1:
            raise InputError(f"{self.name} is an agent for another env than {target}; {remedy}")

    def kwargs_for(self, env_id: str) -> dict[str, Any]:
        """Its training arguments, if `env_id` is some version of the env it was trained on."""
        return self.env_kwargs if _family(env_id) == _family(self.env_id or "") else {}

    def compare_return(self, total: float) -> None:
        """Give notice of a return well outside those of the training run's own evaluation."""
        if not self.evaluation:
            return
        low, middle, high = np.quantile(self.evaluation, [0.1, 0.5, 0.9])
        margin = 0.25 * max(abs(middle), high - low)
        if total < low - margin or total > high + margin:
            notify(
                f"{self.name} returns {total:.4g} here, far from the {low:.4g} to {high:.4g} of "
                "most episodes in its run's evaluations.npz. Either this episode is unusual, or "
                "the env differs from that of training, as today's MuJoCo does"
            )

    def _check_wrappers(self, env: gym.Env, target: str) -> None:
        layers = {type(layer).__name__: layer for layer in layers_of(env)}
        for name in self.wrappers:
            wanted = self.wrapper_arguments.get(name, {})
            # Gymnasium's own wrappers note their arguments; others tend to keep them by name.
            held = getattr(layers.get(name), "__dict__", {})
            held = held | held.get("_saved_kwargs", {})
            if name in layers and all(np.all(held.get(k, v) == v) for k, v in wanted.items()):
                continue
            arguments = ", ".join(f"{key}={value!r}" for key, value in wanted.items())
            lack = (
                f"{self.name} was trained behind the wrapper {name}"
                f"{f'({arguments})' if arguments else ''}, which {target} "
                f"{'has with other arguments' if name in layers else 'lacks'}"
            )
            if name in self.optional_wrappers:
                notify(f"{lack}; name no env to play the model's own")
            elif self.own_env:
                raise InputError(f"{lack}; name no env, or pass one with the same wrappers")
            else:
                raise InputError(
                    f"{lack}; pass a factory that builds the wrapped env (--env MODULE:FACTORY)"
                )

    def _inputs(self, observations: Batch) -> np.ndarray:
        """(n, ...) -> (n, columns), checked and normalised."""
        space = self.observation_space
        observations = with_channels_first(space, observations)
        if not isinstance(space, gym.spaces.Dict):
            self._require_batch(observations, space.shape, "observations")
        elif isinstance(observations, Mapping) and set(space) <= set(observations):
            for key, part in space.items():
                self._require_batch(observations[key], part.shape, repr(key))
        else:
            raise InputError(f"{self.name} takes a dict of batches, under {', '.join(space)}")
        columns = to_columns(space, observations)
        return self.normaliser(columns) if self.normaliser else columns

    def _require_batch(self, batch: ArrayLike, shape: object, what: str) -> None:
        if not (given := np.shape(batch)) or given[1:] != shape:
            raise InputError(
                f"{self.name} takes a batch of {what}, each of shape {shape}, and got an "
                f"array of shape {given}; for a single one, pass [observation]"
            )

    def _statistics(self) -> dict[str, np.ndarray]:
        return (
            {k: np.asarray(v) for k, v in vars(self.normaliser).items()} if self.normaliser else {}
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MlpAgent(TrainedAgent):
    """Runs in numpy alone, and threads may share it."""

    network: Network
    sampler: Sampler | None = None
    extractor: Extractor | None = None
    """For pictures, what comes before the network."""

    @classmethod
    def of(cls, network: Network, **facts: Any) -> "MlpAgent":
        spaces = network.observation_space, network.action_space
        return cls(network=network, observation_space=spaces[0], action_space=spaces[1], **facts)

    def _inputs(self, observations: Batch) -> np.ndarray:
        columns = super()._inputs(observations)
        return self.extractor(columns) if self.extractor else columns

    def __call__(
        self,
        observations: Batch,
        action_masks: ArrayLike | None = None,
        *,
        draws: np.ndarray | None = None,
    ) -> np.ndarray:
        return self._decide(self._inputs(observations), action_masks, draws)

    def twin(self) -> "MlpAgent | None":
        return replace(self, sampled=not self.sampled, evaluation=()) if self.sampler else None

    def _decide(self, inputs: np.ndarray, masks: ArrayLike | None, draws: Any) -> np.ndarray:
        outputs = self.network.outputs(inputs)
        if masks is not None:
            outputs = np.where(np.asarray(masks, bool).reshape(outputs.shape), outputs, -np.inf)
        if not (self.sampled and self.sampler):
            return self.network.actions(outputs)
        draws = self._rng.integers(2**63, size=(len(inputs), 2)) if draws is None else draws
        perturb = partial(self.sampler.perturb, self.action_space, inputs, np.asarray(draws))
        return self.network.actions(outputs, perturb)

    @cached_property
    def _rng(self) -> np.random.Generator:
        """For a user who calls a sampling agent directly. CES itself always gives the draws."""
        return generator("draws", self.digest)

    @property
    def scores(self) -> Callable[[Batch], np.ndarray]:
        """(n, ...) -> (n, choices) logits or Q values. A continuous agent lacks the attribute."""
        if isinstance(self.action_space, gym.spaces.Box):
            raise AttributeError(f"{self.name} has continuous actions, and so no scores")
        return lambda observations: self.network.outputs(self._inputs(observations))

    def module(self) -> Any:
        """A differentiable torch module from raw observations to actions, or else to scores."""
        from ces.agents.differentiable import Differentiable

        return Differentiable(self.network, self.normaliser, self.extractor)

    def redrawn(self, rng: np.random.Generator) -> "MlpAgent":
        """The same network with nothing learned: Gaussian parameters of each layer's own size."""

        def redraw(arrays: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
            return tuple(
                rng.normal(0, np.sqrt(np.mean(array**2)), array.shape).astype(np.float32)
                for array in arrays
            )

        old = self.network
        network = replace(old, weights=redraw(old.weights), biases=redraw(old.biases))
        return replace(self, name=f"{self.name}, redrawn", network=network, evaluation=())

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """All that decides its actions, as JSON values and arrays."""
        network = self.network
        layout = {
            "observations": to_json(self.observation_space),
            "actions": to_json(self.action_space),
            "layers": len(network.weights),
            "activation": network.activation,
            "squash": network.squash,
            "output_limit": network.output_limit,
            **({"masked": True} if self.masked else {}),
        }
        arrays = {f"weight{i}": weight for i, weight in enumerate(network.weights)}
        arrays |= {f"bias{i}": bias for i, bias in enumerate(network.biases)}
        if self.extractor:
            layout["scales"] = self.extractor.scales
            arrays |= {f"extractor.{name}": a for name, a in self.extractor.parameters.items()}
        return layout, arrays | self._statistics()

    @cached_property
    def digest(self) -> str:
        layout, arrays = self.contents()
        if self.sampled and (sampler := self.sampler):
            layout["sampler"], arrays["scale of noise"] = sampler.kind, np.asarray(sampler.scale)
            arrays |= {"head": sampler.head.weights[-1]} if sampler.head else {}
        return content_hash(layout, *arrays.values())


def _family(env_id: str) -> str:
    return env_id.rsplit("-v", 1)[0]


def _stock_class(env_id: str) -> str | None:
    """The name of the class that Gymnasium itself ships under any version of this id."""
    for spec in gym.registry.values():
        entry = str(spec.entry_point)
        if _family(spec.id) == _family(env_id) and entry.startswith("gymnasium.envs."):
            return entry.rpartition(":")[2]
    return None
