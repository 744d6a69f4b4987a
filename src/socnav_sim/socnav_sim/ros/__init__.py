"""The simulator node, and the runtime, messages and markers that all SocNav nodes share."""
