"""The guard: a process of its own between the policy node and the wheels."""
