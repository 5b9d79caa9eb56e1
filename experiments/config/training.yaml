# One entry a training run. `settings` go to the stable-baselines3 class as they stand.
# The three lander seeds use the RL Baselines3 Zoo's settings, and lander-defaults the library's. The
# others are cut down to train in minutes, most of them from the Zoo's.
# `checkpoints` is about how many evenly spaced snapshots are kept. `release` names the agents taken
# from them: the final one, the poor one (see experiments/stages/release.py), or a percent of training.
lander: &lander
  env: LunarLanderContinuous-v3
  algorithm: PPO
  seed: 0
  steps: 1000000
  envs: 16
  checkpoints: 31
  poor_below: 0
  landing_reward: 100
  release: {lander-good: final, lander-poor: poor, lander-25: 25, lander-50: 50, lander-75: 75}
  settings:
    {n_steps: 1024, batch_size: 64, gamma: 0.999, gae_lambda: 0.98, n_epochs: 4, ent_coef: 0.01}
lander-1: {<<: *lander, seed: 1, release: {lander-good-1: final, lander-poor-1: poor}}
lander-2: {<<: *lander, seed: 2, release: {lander-good-2: final, lander-poor-2: poor}}
lander-defaults:
  {<<: *lander, steps: 300000, envs: 1, checkpoints: 15, settings: {}, release: {lander-defaults: final}}
lander-discrete:
  <<: *lander
  env: LunarLander-v3
  steps: 600000
  checkpoints: 36
  settings:
    {n_steps: 512, batch_size: 256, gamma: 0.997, gae_lambda: 0.98, n_epochs: 6, ent_coef: 0.01,
     learning_rate: 0.001}
  release: {lander-discrete-good: final, lander-discrete-poor: poor}
cartpole:
  env: CartPole-v1
  algorithm: PPO
  steps: 80000
  envs: 4
  checkpoints: 80
  poor_below: 200
  release: {cartpole-good: final, cartpole-poor: poor}
  settings: {n_steps: 256, batch_size: 128}
pendulum:
  env: Pendulum-v1
  algorithm: PPO
  steps: 120000
  envs: 4
  checkpoints: 20
  poor_below: -600
  release: {pendulum-good: final, pendulum-poor: poor}
  settings: {n_steps: 1024, gamma: 0.9, learning_rate: 0.001, use_sde: true, sde_sample_freq: 4}
mountaincar: &mountaincar
  env: MountainCar-v0
  algorithm: PPO
  steps: 500000
  envs: 16
  normalise: true
  release: {mountaincar-good: final}
  settings: {n_steps: 16, gae_lambda: 0.98, n_epochs: 4}
# The start of the same run, looked at closely: it is poor for only its first thousand steps.
mountaincar-start:
  {<<: *mountaincar, steps: 2560, checkpoints: 10, poor_below: -160, release: {mountaincar-poor: poor}}
mountaincar-continuous:
  env: MountainCarContinuous-v0
  algorithm: SAC
  steps: 40000
  checkpoints: 20
  poor_below: 50
  release: {mountaincar-continuous-good: final, mountaincar-continuous-poor: poor}
  settings:
    {batch_size: 512, ent_coef: 0.1, train_freq: 32, gradient_steps: 32, gamma: 0.9999, tau: 0.01,
     learning_starts: 0, use_sde: true, buffer_size: 50000,
     policy_kwargs: {log_std_init: -3.67, net_arch: [64, 64]}}
acrobot:
  env: Acrobot-v1
  algorithm: PPO
  steps: 200000
  envs: 16
  normalise: true
  checkpoints: 48
  poor_below: -150
  release: {acrobot-good: final, acrobot-poor: poor}
  settings: {n_steps: 256, gae_lambda: 0.94, n_epochs: 4}
taxi:
  env: Taxi-v4
  algorithm: DQN
  steps: 200000
  checkpoints: 10
  poor_below: -50
  release: {taxi-good: final, taxi-poor: poor}
  settings:
    {learning_rate: 0.001, batch_size: 128, gamma: 0.95, train_freq: 8, target_update_interval: 1000,
     exploration_fraction: 0.8, exploration_final_eps: 0.1, buffer_size: 100000,
     policy_kwargs: {net_arch: [64]}}
inverted-pendulum:
  env: InvertedPendulum-v5
  algorithm: PPO
  steps: 40000
  envs: 4
  checkpoints: 1
  release: {inverted-pendulum-good: final}
  settings: {n_steps: 512}
hopper:
  env: Hopper-v5
  algorithm: PPO
  steps: 150000
  envs: 4
  normalise: true
  checkpoints: 1
  release: {hopper: final}
  settings: {n_steps: 512}
# Late in this run the deterministic policy starts to fall, so the final model is no good agent. Of ten
# checkpoints tried on seeds 0 to 3, the good one has the best mean return, and the poor one has the
# worst of those that had learned to walk.
walker:
  env: BipedalWalker-v3
  algorithm: PPO
  steps: 901120
  envs: 16
  normalise: true
  checkpoints: 22
  evaluation_episodes: 20
  release: {walker-good: 73, walker-poor: 91}
  settings:
    {n_steps: 512, batch_size: 256, gamma: 0.99, gae_lambda: 0.95, n_epochs: 10, clip_range: 0.18,
     learning_rate: 0.0005}
lander-sac:
  env: LunarLanderContinuous-v3
  algorithm: SAC
  steps: 70000
  envs: 2
  checkpoints: 14
  evaluation_episodes: 20
  release: {lander-sac-good: final}
  settings:
    {learning_rate: 0.001, batch_size: 256, tau: 0.01, learning_starts: 5000,
     policy_kwargs: {net_arch: [64, 64]}}
lander-dqn:
  env: LunarLander-v3
  algorithm: DQN
  steps: 100000
  checkpoints: 20
  evaluation_episodes: 20
  release: {lander-dqn: final}
  settings:
    {learning_rate: 0.00063, batch_size: 128, buffer_size: 50000, learning_starts: 0,
     target_update_interval: 250, train_freq: 4, gradient_steps: 2, exploration_fraction: 0.12,
     exploration_final_eps: 0.1, policy_kwargs: {net_arch: [128, 128]}}
# Two more agents for three of the benchmark's families. More envs and larger batches than above let
# each train in about a minute.
cartpole-1: &cartpole
  env: CartPole-v1
  algorithm: PPO
  seed: 1
  steps: 50000
  envs: 8
  checkpoints: 48
  poor_below: 200
  evaluation_episodes: 20
  release: {cartpole-good-1: final, cartpole-poor-1: poor}
  settings: {n_steps: 128, batch_size: 256}
cartpole-2: {<<: *cartpole, seed: 2, release: {cartpole-good-2: final, cartpole-poor-2: poor}}
acrobot-1: &acrobot
  env: Acrobot-v1
  algorithm: PPO
  seed: 1
  steps: 120000
  envs: 16
  normalise: true
  checkpoints: 4
  evaluation_episodes: 20
  release: {acrobot-good-1: final}
  settings: {n_steps: 256, batch_size: 256, gae_lambda: 0.94, n_epochs: 4, learning_rate: 0.001}
acrobot-2: {<<: *acrobot, seed: 2, release: {acrobot-good-2: final}}
hopper-1: &hopper
  env: Hopper-v5
  algorithm: PPO
  seed: 1
  steps: 130000
  envs: 16
  normalise: true
  checkpoints: 4
  evaluation_episodes: 20
  release: {hopper-1: final}
  settings: {n_steps: 128, batch_size: 256, learning_rate: 0.0006}
hopper-2: {<<: *hopper, seed: 2, release: {hopper-2: final}}
cue:
  env: CueCorridor-v0
  algorithm: RecurrentPPO
  steps: 30000
  envs: 8
  checkpoints: 5
  release: {cue-recurrent: final}
  settings:
    {policy: MultiInputLstmPolicy, n_steps: 96, batch_size: 384, n_epochs: 6, learning_rate: 0.005,
     ent_coef: 0.01, policy_kwargs: {lstm_hidden_size: 16, net_arch: []}}
follow:
  env: FollowBall-v1
  algorithm: PPO
  steps: 80000
  envs: 16
  checkpoints: 4
  evaluation_episodes: 20
  release: {follow-good: final}
  settings:
    {policy: CnnPolicy, n_steps: 32, batch_size: 128, n_epochs: 3, gamma: 0.6, learning_rate: 0.001,
     policy_kwargs: {features_extractor_kwargs: {features_dim: 64}}}
