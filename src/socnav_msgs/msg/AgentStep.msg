# An agent's observation and reward. Unless its episode has ended, it waits for an action.

builtin_interfaces/Time stamp  # Unique among this agent's steps
string agent
bool first                     # True for the first step of an episode
float32[] observation          # All its observations, flattened and concatenated
bool[] action_mask             # All branches concatenated; true where a choice is allowed
float32 reward                 # The agent's own reward since its previous step
float32 team_reward            # Its group's reward, which `reward` does not include
bool terminated
bool truncated
