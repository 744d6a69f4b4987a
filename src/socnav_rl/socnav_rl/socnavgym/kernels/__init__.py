"""The compiled step and observation of `SocNavGym-v1`."""
