# Read by the policy node and the guard. Flags and launch arguments override it.
/**:
  ros__parameters:
    robot: ""           # a preset's name or a file; empty waits for a simulator's `profile`
    max_speed: 0.0      # metres per second, to stay below the robot's own; 0 sets no cap
    extra_delay: 0.0    # seconds that a network adds, there and back, to the robot's delay
    timeout: 0.45       # seconds after which a silent input stops the robot

    # For the policy node
    policy: office      # a baseline (follower, dwa...), a shipped name, an ONNX file, FILE.py:NAME or a Stable-Baselines3 zip
    people: auto        # tracks, detections or none; auto takes what is published

    # For the guard
    dry_run: false      # show the commands, and send none
    command_type: auto  # twist or stamped; auto takes what the base subscribes with
    open_ground: false  # accept a scan with no returns, though the lidar may be covered
    patience: 5.0       # seconds after which a fault cancels the goal
