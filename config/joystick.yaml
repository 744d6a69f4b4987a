# The robot moves only while a dead-man button is held. Numbers are those of an Xbox pad;
# `ros2 topic echo` shows those of another, on `joy` or, in a deployment, on `guard/joy`.
/**:
  ros__parameters:
    deadzone: 0.1
    autorepeat_rate: 20.0
    require_enable_button: true
    enable_turbo_button: -1    # a turbo button would drive without the dead-man button
    axis_linear: {x: 1, y: 3}  # left stick forward; right stick sideways, if holonomic
    scale_linear: {x: 1.0, y: 1.0}
    axis_angular: {yaw: 0}     # left stick sideways
    scale_angular: {yaw: 1.5}

# sim.launch.py
/**/teleop_twist_joy:
  ros__parameters:
    enable_button: 4  # left bumper

# deploy.launch.py. Never choose 4 or 5, the bumpers: a TurtleBot 4 and a Clearpath robot read the
# same pad themselves, and either bumper drives them past the guard.
/**/guard_teleop:
  ros__parameters:
    enable_button: 3  # Y
