# Read by `socnav sim` and by sim.launch.py, whose flags and arguments override it.
/**:
  ros__parameters:
    scenario: office              # a shipped scenario's name, or a YAML file
    humans: -1                    # people placed at random; -1 takes the scenario's count
    map: ""                       # a ROS map's YAML file, in place of the scenario's floor
    robot: ""                     # a preset's name or a YAML file; empty takes the scenario's
    robots: -1                    # robots, each in a namespace; -1 takes the scenario's count
    randomise: false              # draw another robot and other sensors for each episode
    seed: 0                       # fixes every episode
    lockstep: false               # advance only when `step` is called
    real_time_factor: 1.0         # 0 is as fast as possible
    command_timeout: 0.0          # seconds until a command expires; 0 holds it while its sender runs
    external_localization: false  # leave the map, map -> odom and initialpose to AMCL or SLAM
    people: both                  # what the robot reports of people: tracks, detections, both or none
    goal_after_goal: false        # send a policy node one goal after another on goal_pose
