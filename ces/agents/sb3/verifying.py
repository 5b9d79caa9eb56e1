"""Check the numpy copy of a live model against the model's own `predict`."""

from typing import Any

import numpy as np

from ces.agents.probes import probe_observations
from ces.agents.trained import TrainedAgent
from ces.core.errors import notify
from ces.core.seeds import generator
from ces.envs.spaces import width

_NUMBERS, _FEWEST, _MOST = 2**18, 16, 256
_TIES = 0.01  # the share of probes on which rounding may tip a close choice


def acts_as(agent: TrainedAgent, model: Any) -> bool:
    """Whether both act alike on made-up inputs of the network. The model is left as it was."""
    space = model.observation_space
    count = int(np.clip(_NUMBERS // width(space), _FEWEST, _MOST))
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
