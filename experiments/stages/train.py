"""Train one agent with stable-baselines3, keeping evenly spaced checkpoints."""

from copy import deepcopy
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import stable_baselines3 as sb3
import torch
import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

import ces.envs  # noqa: F401  # It registers the generated envs.
from ces.core.errors import refusal
from ces.formats.files import read_file


class Run(BaseModel):
    """One entry of training.yaml."""

    model_config = ConfigDict(extra="forbid")

    env: str
    algorithm: Literal["PPO", "A2C", "SAC", "TD3", "DDPG", "DQN", "RecurrentPPO"]
    steps: PositiveInt
    seed: int = 0
    envs: PositiveInt = 1
    normalise: bool = False
    settings: dict[str, Any] = {}
    checkpoints: PositiveInt = 1
    release: dict[str, Literal["final", "poor"] | Annotated[int, Field(gt=0, lt=100)]] = {}
    poor_below: float | None = None
    landing_reward: float | None = None
    """The last reward of an episode that ends well. The poor agent must sometimes get it."""
    evaluation_episodes: PositiveInt = 100

    @model_validator(mode="after")
    def _poor_is_defined(self) -> "Run":
        if "poor" in self.release.values() and self.poor_below is None:
            raise ValueError("a poor agent needs poor_below")
        return self


def read_runs(path: Path) -> dict[str, dict[str, Any]]:
    try:
        runs = TypeAdapter(dict[str, Run]).validate_python(yaml.safe_load(read_file(Path(path))))
    except ValidationError as error:
        raise refusal(str(path), error) from None
    return {name: run.model_dump() for name, run in runs.items()}


class _Checkpoints(BaseCallback):
    def __init__(self, folder: Path, every: int) -> None:
        super().__init__()
        self.folder, self.every, self.saved = folder, every, 0

    def _on_rollout_start(self) -> None:
        # Between rollouts the weights have just been updated, so no two checkpoints are equal.
        if self.model.num_timesteps >= self.saved + self.every:
            self.save()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self.save()

    def save(self) -> None:
        self.saved = self.model.num_timesteps
        folder = self.folder / f"{self.saved:08d}"
        folder.mkdir(parents=True, exist_ok=True)
        self.model.save(folder / "model.zip")
        if (normaliser := self.model.get_vec_normalize_env()) is not None:
            normaliser.save(str(folder / "vecnormalize.pkl"))
        recent = [episode["r"] for episode in self.model.ep_info_buffer or []]
        print(f"{self.saved} steps, training return {np.mean(recent or [np.nan]):.0f}", flush=True)


def train(run: dict[str, Any], folder: Path) -> None:
    """Write ``folder/<steps>/model.zip`` for each checkpoint; the last is the final model."""
    torch.set_num_threads(1)
    plan = Run(**run)
    env: VecEnv = make_vec_env(plan.env, n_envs=plan.envs, seed=plan.seed)
    if plan.normalise:
        env = VecNormalize(env, gamma=plan.settings.get("gamma", 0.99))
    library = sb3 if hasattr(sb3, plan.algorithm) else import_module("sb3_contrib")
    settings = {"policy": "MlpPolicy"} | deepcopy(plan.settings)
    model = getattr(library, plan.algorithm)(env=env, seed=plan.seed, **settings)
    model.learn(plan.steps, callback=_Checkpoints(folder, plan.steps // plan.checkpoints))
