# Every agent that has appeared in an ML-Agents game so far.

Agent[] agents
