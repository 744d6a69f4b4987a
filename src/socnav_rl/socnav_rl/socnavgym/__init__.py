"""`SocNavGym-v1`: the task, its environments, and SocNavGym's own Python API."""
