"""The worlds and the crowd of SocNavGym 0.1.0, with the quirks that its results depend on."""
