"""Train one agent with stable-baselines3, keeping evenly spaced checkpoints."""

from pathlib import Path
from typing import Any

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv, VecNormalize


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
    seed = run.get("seed", 0)
    env: VecEnv = make_vec_env(run["env"], n_envs=run.get("envs", 1), seed=seed)
    if run.get("normalise"):
        env = VecNormalize(env, gamma=run["settings"].get("gamma", 0.99))
    model = getattr(sb3, run["algorithm"])("MlpPolicy", env, seed=seed, **run["settings"])
    model.learn(run["steps"], callback=_Checkpoints(folder, run["steps"] // run["checkpoints"]))
