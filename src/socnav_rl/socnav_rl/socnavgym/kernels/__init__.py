"""SocNavGym's task."""
