"""``python -m experiments.critics [AGENT...]`` fits the critics that the benchmark's agents offer.

A released agent holds only its policy. Its critic is fitted by Monte Carlo policy evaluation: a
network is regressed on the discounted return from each state, with a few random actions.
"""

import gymnasium as gym
import numpy as np
from scipy.signal import lfilter
from sklearn.metrics import r2_score
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

from ces.agents import MlpAgent
from ces.agents.network import Network, Normaliser
from ces.agents.released import export, load_released, manifest
from ces.benchmark.subjects import CRITICS
from ces.benchmark.suites import SUITE, SUITES
from ces.formats.files import write_file
from experiments.command import run_command

STEPS = 15_000
RANDOM_SHARE = 0.05
FIRST_SEED = 1_000  # that of backgrounds, so that no critic has seen a case's episode
HELD_OUT = 0.2


def play(agent: MlpAgent, discount: float) -> tuple[np.ndarray, np.ndarray]:
    """Return observations (n, columns) of whole episodes, and the return from each one on (n,)."""
    env, rng = gym.make(str(agent.env_id)), np.random.default_rng(FIRST_SEED)
    env.action_space.seed(FIRST_SEED)
    observations: list[np.ndarray] = []
    returns: list[float] = []
    seed = FIRST_SEED
    while len(returns) < STEPS:
        observation, _ = env.reset(seed=seed)
        rewards, seed, done = [], seed + 1, False
        while not done:
            observations.append(observation)
            explores = rng.random() < RANDOM_SHARE
            action = env.action_space.sample() if explores else agent(observation[None])[0]
            observation, reward, terminated, truncated, _ = env.step(action)
            rewards.append(float(reward))
            done = terminated or truncated
        returns += lfilter([1], [1, -discount], rewards[::-1])[::-1].tolist()
    return np.array(observations), np.array(returns)


def fit_critic(name: str) -> None:
    """Store the critic as an exported agent whose one action is the value."""
    agent = load_released(name)
    observations, returns = play(agent, manifest()[name]["training"]["settings"].get("gamma", 0.99))
    normaliser = Normaliser(observations.mean(axis=0), observations.std(axis=0) + 1e-6, 10.0)
    inputs, centre, spread = normaliser(observations), returns.mean(), returns.std()
    split = int((1 - HELD_OUT) * len(returns))
    model = MLPRegressor(
        hidden_layer_sizes=(32, 32), alpha=0.5, batch_size=256, max_iter=25, random_state=0
    )
    model.fit(inputs[:split], (returns[:split] - centre) / spread)
    weights, biases = [weight.T for weight in model.coefs_], list(model.intercepts_)
    weights[-1], biases[-1] = weights[-1] * spread, biases[-1] * spread + centre
    network = Network(
        agent.observation_space,
        gym.spaces.Box(-1e6, 1e6, (1,)),
        tuple(weight.astype(np.float32) for weight in weights),
        tuple(bias.astype(np.float32) for bias in biases),
        "ReLU",
    )
    critic = MlpAgent.of(network, name=f"critic of {name}", normaliser=normaliser)
    write_file(CRITICS / f"{name}.npz", export(critic))
    explained = r2_score(returns[split:], critic(observations[split:])[:, 0])
    print(f"{name}: R² of {explained:.2f} on held-out steps", flush=True)


def fit_critics(*names: str) -> None:
    """With no names, fit those of the PPO agents on the moments track."""
    families = [family for family in SUITES[SUITE].families.values() if "moments" in family.cases]
    trained = {name: record["training"]["algorithm"] for name, record in manifest().items()}
    agents = [name for family in families for name in family.agents if trained.get(name) == "PPO"]
    with threadpool_limits(1):
        for name in names or agents:
            fit_critic(name)


if __name__ == "__main__":
    run_command(fit_critics)
