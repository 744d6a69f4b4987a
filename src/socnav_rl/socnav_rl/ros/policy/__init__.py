"""The policy node: from a robot's topics to what its policy wishes of the guard."""
