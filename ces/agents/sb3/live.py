"""Stable-baselines3 models in memory. They are only read, never changed."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ces.agents.probes import probe_observations
from ces.agents.sb3.live_env import describe_env, vector_layers
from ces.agents.sb3.policies import (
    AlteredPolicy,
    CustomAgent,
    custom_part,
    mlp_agent,
    state_of,
    uncompiled,
)
from ces.agents.sb3.vec_normalize import (
    OR_NONE,
    StatisticsFile,
    TrainingClues,
    freeze,
    read_clues,
    with_given,
)
from ces.agents.spaces import plain
from ces.agents.trained import TrainedAgent
from ces.agents.wrappers import JoinParts, behind, behind_vec_frame_stack
from ces.core.errors import InputError, notify
from ces.core.seeds import generator
from ces.envs.spaces import width

_TIES = 0.01  # the share of probes on which rounding may tip a close choice
_ATTACH = (
    "call model.set_env(VecNormalize.load(FILE, env)) first, or pass "
    "ces.load_agent(model, statistics=FILE)"
)


def read_model(model: Any, statistics: StatisticsFile = None) -> TrainedAgent:
    """A model with the env and the VecNormalize that it is attached to, or a bare policy."""
    agent = _read_policy(model)
    if (env := getattr(model, "env", None)) is not None:
        agent = replace(agent, **describe_env(env))
    attributes, space = vars(model), model.observation_space
    bounds = [np.ravel(space.low), np.ravel(space.high)] if hasattr(space, "low") else None
    agent = replace(agent, observation_bounds=bounds)
    layers = vector_layers(env)
    split = next((i for i, layer in enumerate(layers) if _is_normalising(layer)), len(layers))
    agent = _behind_layers(agent, layers[:split])
    last = attributes.get("_last_obs"), attributes.get("_last_original_obs")
    clues = read_clues(attributes, agent.observation_space, *last, bounds)
    # The model's own reference to its VecNormalize is stale if its env was replaced by hand.
    attached = layers[split] if layers[split:] else attributes.get("_vec_normalize_env")
    if statistics is None:
        agent = _with_attached(agent, attached, clues)
    else:
        agent = with_given(agent, statistics, clues)
    if statistics is None and not hasattr(model, "policy") and clues.normalised is None:
        notify(
            "a bare policy doesn't show whether it was trained behind VecNormalize, so it is given "
            "raw observations. Pass the model, or ces.load_agent(policy, statistics=FILE or False)"
        )
    inner = [
        one for one in layers[split + 1 :] if statistics is not False or not _is_normalising(one)
    ]
    return _behind_layers(agent, inner)


def _behind_layers(agent: TrainedAgent, layers: list[Any]) -> TrainedAgent:
    for layer in layers:
        if type(layer).__name__ == "VecFrameStack":
            stack = layer.stacked_obs
            parts = getattr(stack, "sub_stacked_observations", {None: stack})
            first = [key for key, part in parts.items() if part.channels_first]
            agent = behind_vec_frame_stack(agent, int(stack.n_stack), first)
        elif _is_normalising(layer) and layer.norm_obs:  # a second one, nearer to the env
            agent = _normalised(behind(agent, JoinParts(), agent.observation_space), layer)
    return agent


def _with_attached(agent: TrainedAgent, wrapper: Any, clues: TrainingClues) -> TrainedAgent:
    if wrapper is None and clues.normalised:
        raise InputError(
            "the model was trained behind VecNormalize and is attached to none; "
            f"{_ATTACH}; {OR_NONE}"
        )
    if wrapper is None or not wrapper.norm_obs:
        return agent
    if clues.normalised is False:
        notify("the model was trained on raw observations, so its VecNormalize is not applied")
        return agent
    if clues.normalised and all(moments.count < 1 for moments in _running(wrapper).values()):
        raise InputError(
            f"the model's VecNormalize is new, and lacks the statistics of training; {_ATTACH}"
        )
    return _normalised(agent, wrapper)


def _is_normalising(layer: Any) -> bool:
    return any(kind.__name__ == "VecNormalize" for kind in type(layer).__mro__)


def _running(wrapper: Any) -> dict[str | None, Any]:
    return wrapper.obs_rms if isinstance(wrapper.obs_rms, dict) else {None: wrapper.obs_rms}


def _normalised(agent: TrainedAgent, wrapper: Any) -> TrainedAgent:
    by_key = {key: vars(moments) for key, moments in _running(wrapper).items()}
    normaliser = freeze(by_key, wrapper.epsilon, wrapper.clip_obs, agent.observation_space)
    return replace(agent, normaliser=normaliser, statistics="the model's own VecNormalize")


def _read_policy(model: Any) -> TrainedAgent:
    policy, name = getattr(model, "policy", model), type(model).__name__
    if not hasattr(policy, "state_dict"):
        raise InputError(
            f"a {type(policy).__name__} is no stable-baselines3 model; "
            "pass a function from a batch of observations to actions"
        )
    policy = getattr(policy, "_orig_mod", policy)  # what torch.compile wrapped
    observations = plain(policy.observation_space, "observations")
    actions = plain(policy.action_space, "actions")
    module, parameters = type(policy).__module__, uncompiled(state_of(policy))
    names = ("activation_fn", "features_extractor_class", "squash_output", "normalize_images")
    options = {name: getattr(policy, name) for name in names if hasattr(policy, name)}
    options |= getattr(policy, "actor_kwargs", None) or getattr(policy, "dist_kwargs", None) or {}
    options["exploration_rate"] = getattr(model, "exploration_rate", None)
    if not custom_part(module, options):
        with suppress(AlteredPolicy):
            agent = mlp_agent(name, module, options, parameters, observations, actions)
            if _acts_as(agent, model):
                return agent
        notify(f"the {name} was changed after it was built, so its own predict is run, more slowly")
    return CustomAgent.of(policy, name=name, model=model)


def _acts_as(agent: TrainedAgent, model: Any) -> bool:
    """Whether both act alike on made-up inputs of the network. The model is left as it was."""
    space = model.observation_space
    count = int(np.clip(2**18 // width(space), 16, 256))  # fewer, if they are pictures
    probes = probe_observations(space, count, generator("probes"))
    modes = {part: part.training for part in getattr(model, "policy", model).modules()}
    try:
        theirs = np.asarray(model.predict(probes, deterministic=True)[0], float).reshape(count, -1)
    except Exception as error:  # the model's own code
        notify(
            f"the copy of {agent.name} could not be checked against its predict, which raised "
            f"{type(error).__name__}: {error}"
        )
        return True
    finally:
        for part, training in modes.items():
            part.training = training
    ours = np.reshape(agent(probes)[0] if agent.remembers else agent(probes), (count, -1))
    allowed = 1e-3 * np.ptp(theirs, axis=0) + 1e-5 * np.abs(theirs).max(axis=0)
    return bool((np.abs(ours - theirs) > allowed).any(axis=1).mean() <= _TIES)
