"""PPO and MAPPO, for every task."""
