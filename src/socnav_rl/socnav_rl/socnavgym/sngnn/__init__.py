"""SNGNN-v2, a graph network that scores how comfortable people are with the robot."""
