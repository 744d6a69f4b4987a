"""`SocNavGym-v1`."""
