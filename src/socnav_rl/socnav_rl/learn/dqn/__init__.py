"""SocNavGym's agent: a dueling DQN on Stable-Baselines3."""
