"""The guard: a separate process that checks and limits every command to the base.

`core.py` makes one decision from three parts: `monitor.py` checks the sensors, `arbiter.py` chooses
who may drive, and `velocity_limiter.py` limits the command. None of them needs ROS.
"""
