# Read by `socnav bridge` and by gym_bridge.launch.py, whose flags and arguments override it.
/**:
  ros__parameters:
    agent: follower        # a baseline (follower, dwa...), a shipped name, an ONNX file, FILE.py:NAME or a Stable-Baselines3 zip
    config: ""             # a SocNavGym config, whose task is then served
    scenario: ""           # a name or a file; empty keeps the simulator's
    robot: ""              # a preset's name or a file; empty keeps the simulator's
    randomise: false       # ask the simulator for another robot in each episode
    seed: -1               # the first episode's seed; -1 sets none
    episodes: 0            # episodes to run; 0 is no limit
    lockstep: true         # step the simulator; else drive on cmd_vel, in real time
    real_time_factor: 1.0  # multiple of real time in lockstep; 0 is as fast as possible
    timeout: 5.0           # seconds after which a missing message is an error
    wait: 600.0            # seconds to wait for a simulator or robot to come, or to come back
