"""The policy node: it runs a policy on a robot's topics, and requests velocities of the guard."""
