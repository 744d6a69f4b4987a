"""Each task as PPO sees it: worlds that step by rows, and the features of their observations."""
