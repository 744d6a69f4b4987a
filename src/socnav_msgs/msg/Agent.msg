# One agent of an ML-Agents game, with the sizes of its observations and actions.

string name                  # The namespace of its topics
string behaviour
uint32[] observation_sizes   # Number of floats from each sensor
uint32[] branches            # Number of choices in each discrete action branch
uint32 continuous_size
