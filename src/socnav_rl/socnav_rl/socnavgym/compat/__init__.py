"""SocNavGym's own Python API: wrappers, entities and reward files."""
