"""Stable-baselines3's policies. Its own MLPs become numpy, and any other stays in torch."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ces.agents.convolution import Extractor
from ces.agents.network import ACTIVATIONS, Network
from ces.agents.recurrent import RecurrentAgent
from ces.agents.sampling import Sampler
from ces.agents.spaces import is_image, parts_of, plain
from ces.agents.trained import MlpAgent, TrainedAgent
from ces.core.errors import InputError
from ces.core.hashing import content_hash
from ces.core.settings import MAX_COLUMNS
from ces.envs.spaces import Batch, to_batch

_BATCH = 256  # always the same, since torch rounds differently at each batch size


class AlteredPolicy(InputError):
    """Its layers are not those that its class builds."""


class Architecture(NamedTuple):
    """Where a policy class keeps the layers that decide its action."""

    prefixes: tuple[str, ...]
    activation: str
    squash: bool = False
    clips_mean: bool = False
    """Whether, with gSDE, the output is clipped before the tanh."""
    quantiles: bool = False
    """Whether the last layer gives quantiles of each action's value, whose mean decides."""


_MASKABLE = "sb3_contrib.common.maskable.policies"
_ARS = "sb3_contrib.ars.policies"
_ACTOR_CRITIC = Architecture(
    ("mlp_extractor.shared_net.", "mlp_extractor.policy_net.", "action_net."), "Tanh"
)
_SOFT_ACTOR = Architecture(("actor.latent_pi.", "actor.mu."), "ReLU", squash=True, clips_mean=True)
ARCHITECTURES = {
    "stable_baselines3.common.policies": _ACTOR_CRITIC,  # PPO, A2C and TRPO
    "stable_baselines3.sac.policies": _SOFT_ACTOR,
    "stable_baselines3.td3.policies": Architecture(("actor.mu.",), "ReLU", squash=True),  # and DDPG
    "stable_baselines3.dqn.policies": Architecture(("q_net.q_net.",), "ReLU"),
    "sb3_contrib.tqc.policies": _SOFT_ACTOR,
    "sb3_contrib.qrdqn.policies": Architecture(
        ("quantile_net.quantile_net.",), "ReLU", quantiles=True
    ),
    _ARS: Architecture(("action_net.",), "ReLU", squash=True),
    _MASKABLE: _ACTOR_CRITIC,
    "sb3_contrib.common.recurrent.policies": _ACTOR_CRITIC,
}
"""The module of a policy class -> its architecture."""

_EXTRACTORS = {
    f"<class 'stable_baselines3.common.torch_layers.{name}'>"
    for name in ("FlattenExtractor", "CombinedExtractor", "NatureCNN")
}


def uncompiled(parameters: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The names without what `torch.compile` and `DataParallel` put into them."""
    return {re.sub(r"\b(_orig_mod|module)\.", "", name): a for name, a in parameters.items()}


def custom_part(module: str, options: Mapping[str, Any]) -> str | None:
    """Name what only the policy's own code can compute, if anything."""
    if module not in ARCHITECTURES:
        return f"a custom policy class from {module}"
    if (extractor := options.get("features_extractor_class")) and str(extractor) not in _EXTRACTORS:
        return f"the custom features extractor {extractor}"
    if _activation(module, options) not in ACTIVATIONS:
        return f"the activation {options['activation_fn']}"
    return None


def mlp_agent(
    name: str,
    module: str,
    options: Mapping[str, Any],
    parameters: Mapping[str, np.ndarray],
    observation_space: Any,
    action_space: Any,
) -> MlpAgent:
    """From the policy class's module, its keyword arguments and its state dict."""
    architecture = ARCHITECTURES[module]
    extractor = _extractor(architecture, options, parameters, observation_space)
    layers = _layer_names(architecture, parameters)
    weights = [parameters[f"{layer}weight"] for layer in layers]
    biases = [parameters.get(f"{n}bias", np.zeros(len(parameters[f"{n}weight"]))) for n in layers]
    if architecture.quantiles:  # the mean of linear maps is one linear map
        for arrays in (weights, biases):
            last = arrays[-1]
            arrays[-1] = last.reshape(-1, action_space.n, *last.shape[1:]).mean(axis=0, dtype=float)
    # ARS's two classes share a module. The linear one has neither a bias nor a tanh by default.
    linear = module == _ARS and len(layers) == 1 and "net_arch" not in options
    squash = options.get("squash_output", architecture.squash and not linear)
    clips = architecture.clips_mean and options.get("use_sde")
    lstm = {k.partition(".")[2]: v for k, v in parameters.items() if k.startswith("lstm_actor.")}
    inputs = extractor.feature_space if extractor else observation_space
    network = Network(
        spaces.Box(-np.inf, np.inf, lstm["weight_hh_l0"].shape[1:]) if lstm else inputs,
        action_space,
        tuple(np.array(weight, np.float32, order="C") for weight in weights),
        tuple(np.array(bias, np.float32) for bias in biases),
        _activation(module, options),
        squash=bool(squash) and isinstance(action_space, spaces.Box),
        output_limit=max(float(options.get("clip_mean", 2)), 0) if clips else None,
    )
    agent = partial(RecurrentAgent, lstm=lstm) if lstm else MlpAgent
    return agent(
        name=name,
        observation_space=observation_space,
        action_space=action_space,
        network=network,
        extractor=extractor,
        masked=module == _MASKABLE,
        sampler=_sampler(architecture, network, options, parameters),
    )


def _sampler(
    architecture: Architecture,
    network: Network,
    options: Mapping[str, Any],
    parameters: Mapping[str, np.ndarray],
) -> Sampler | None:
    """Describe the policy's distribution of actions. TD3, DDPG and ARS have none."""

    def with_last_layer(weight: np.ndarray, bias: np.ndarray) -> Network:
        return replace(
            network,
            action_space=spaces.Box(-np.inf, np.inf, (len(weight),)),
            weights=(*network.weights[:-1], weight.astype(np.float32)),
            biases=(*network.biases[:-1], bias.astype(np.float32)),
        )

    if "actor.log_std.weight" in parameters:
        layer = (parameters[f"actor.log_std.{part}"] for part in ("weight", "bias"))
        return Sampler("gaussian", head=with_last_layer(*layer))
    if (log_std := parameters.get("log_std", parameters.get("actor.log_std"))) is not None:
        if log_std.ndim == 1:
            return Sampler("gaussian", np.exp(log_std))
        scale, units = np.exp(log_std), len(log_std)
        if options.get("use_expln"):
            scale = np.where(log_std > 0, np.log1p(log_std.clip(0)) + 1, scale)
        return Sampler("gsde", scale, with_last_layer(np.eye(units), np.zeros(units)))
    if options.get("exploration_rate") is not None:
        return Sampler("epsilon", float(options["exploration_rate"]))
    return Sampler("logits") if architecture is _ACTOR_CRITIC else None


def _extractor(
    architecture: Architecture,
    options: Mapping[str, Any],
    parameters: Mapping[str, np.ndarray],
    space: Any,
) -> Extractor | None:
    """What turns pictures into the MLP's input. The critic may have an extractor of its own."""
    owner, dot, _ = architecture.prefixes[-1].removesuffix(".").rpartition(".")
    prefixes = ("pi_features_extractor.", f"{owner}{dot}features_extractor.")
    prefix = next((p for p in prefixes if any(name.startswith(p) for name in parameters)), None)
    if prefix is None and not any(map(is_image, parts_of(space))):
        return None
    own = {
        name.removeprefix(prefix): np.array(array, np.float32)
        for name, array in parameters.items()
        if prefix and name.startswith(prefix)
    }
    return Extractor(space, own, bool(options.get("normalize_images", True)))


def _layer_names(architecture: Architecture, parameters: Mapping[str, np.ndarray]) -> list[str]:
    """In order, each up to the "weight" or "bias" that ends its parameters' names."""
    names = [
        name
        for prefix in architecture.prefixes
        for name in sorted(parameters, key=lambda name: (len(name), name))  # 2 before 10
        if name.startswith(prefix) and name.endswith(".weight")
    ]
    strange = [name for name in names if parameters[name].ndim != 2]
    if strange or not names:
        first = ", ".join(list(parameters)[:3])
        fault = (
            f"holds {strange[0]}, which is in no plain linear layer of its class"
            if strange
            else f"has no layer under {architecture.prefixes[-1]}, but {first}"
        )
        raise AlteredPolicy(
            f"the policy {fault}, so it was changed after it was built; "
            "pass a function that calls the model's predict"
        )
    return [name.removesuffix("weight") for name in names]


def _activation(module: str, options: Mapping[str, Any]) -> str:
    """The name of one of torch's own activations, or else the whole text."""
    text = str(options.get("activation_fn", ARCHITECTURES[module].activation))
    stock = text.startswith("<class 'torch.nn.modules.")
    return text.removesuffix("'>").rpartition(".")[2] if stock else text


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CustomAgent(TrainedAgent):
    """A policy that only its own code can run."""

    policy: Any
    model: Any = None
    """A live model, whose `predict` may differ from its policy's."""

    @classmethod
    def of(cls, policy: Any, **facts: Any) -> "CustomAgent":
        return cls(
            policy=policy,
            observation_space=plain(policy.observation_space, "observations"),
            action_space=plain(policy.action_space, "actions"),
            masked="action_masks" in signature(policy.predict).parameters,
            remembers=hasattr(policy, "lstm_hidden_state_shape"),
            **facts,
        )

    def __call__(self, observations: Batch, action_masks: Any = None, memory: Any = None) -> Any:
        if self.remembers and memory is None:  # Such an agent's second argument is its memory.
            action_masks, memory = None, action_masks
        inputs, answers = self._inputs(observations), []
        size = 1 if inputs.shape[1] > MAX_COLUMNS else _BATCH  # pictures go one by one
        for start in range(0, len(inputs), size):
            count = min(size, len(inputs) - start)
            rows = start + np.arange(size) % count
            options: dict[str, Any] = (
                {} if action_masks is None else {"action_masks": np.asarray(action_masks)[rows]}
            )
            if memory is not None:  # The library puts the layers first, and the rows second.
                options["state"] = tuple(part[rows].swapaxes(0, 1) for part in memory)
            batch = to_batch(self.observation_space, inputs[rows])
            chosen, state = (self.model or self.policy).predict(
                batch, deterministic=True, **options
            )
            answers.append([chosen[:count], *(part.swapaxes(0, 1)[:count] for part in state or ())])
        if not answers:
            return np.empty((0, *self.action_space.shape), self.action_space.dtype)
        actions, *after = map(np.concatenate, zip(*answers, strict=True))
        actions = actions.astype(self.action_space.dtype)
        return (actions, tuple(after)) if self.remembers else actions

    @cached_property
    def digest(self) -> str:
        parameters = state_of(self.policy).values()
        return content_hash(repr(self.policy), *parameters, *self._statistics().values())


def state_of(policy: Any) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().float().numpy() for name, tensor in policy.state_dict().items()}


def rebuild_policy(path: Path, text: bytes, parameters: Mapping[str, np.ndarray]) -> Any:
    """Unpickle the `data` member of a zip that the user trusts, and build its policy."""
    import torch
    from stable_baselines3.common.save_util import json_to_data

    try:
        data = json_to_data(text.decode())
        options = data["policy_kwargs"] | ({"use_sde": True} if data.get("use_sde") else {})
        arguments = [data["observation_space"], data["action_space"]]
        if "n_delta" not in data:  # ARS alone has no optimiser, and so no learning rate
            arguments.append(lambda _: 0.0)
        policy = data["policy_class"](*arguments, **options)
        policy.load_state_dict({name: torch.tensor(array) for name, array in parameters.items()})
    except Exception as error:  # the file's own code
        absent = str(getattr(error, "name", "")).startswith("sb3_contrib")
        raise InputError(
            f"cannot rebuild the policy of {path} ({type(error).__name__}: {error}); "
            + ("pip install sb3-contrib" if absent else "its modules must be importable")
        ) from error
    return policy
