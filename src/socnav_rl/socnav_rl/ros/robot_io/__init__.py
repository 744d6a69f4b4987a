"""A live robot's topics, as the policy node, the guard and the bridge read and write them."""
