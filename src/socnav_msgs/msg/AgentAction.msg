# The action of an agent in an ML-Agents game. Its Agent message gives the sizes.

builtin_interfaces/Time stamp  # Of the AgentStep that this answers; zero answers any step
string agent                   # Needed only in a call of StepAgents
int32[] discrete               # One choice from each branch
float32[] continuous
