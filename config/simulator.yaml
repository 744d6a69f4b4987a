# Read by `socnav sim` and by sim.launch.py, whose flags and arguments win over it.
/**:
  ros__parameters:
    scenario: office              # a shipped scenario's name, or a YAML file
    humans: -1                    # people placed at random; -1 takes the scenario's count
    map: ""                       # a ROS map's YAML file, in place of the scenario's floor
    robot: ""                     # a preset's name or a YAML file; empty takes the scenario's
    robots: -1                    # several get a namespace each; -1 takes the scenario's count
    randomise: false              # draw another robot and other sensors for each episode
    seed: 0                       # fixes every episode
    lockstep: false               # advance only when `step` is called
    real_time_factor: 1.0         # 0 is as fast as possible
    command_timeout: 0.0          # seconds until a command lapses; 0 holds it while its sender runs
    external_localization: false  # leave the map, map -> odom and initialpose to AMCL or SLAM
    people: both                  # what the robot reports of them: tracks, detections, both or none
    goal_after_goal: false        # send a policy node one goal after another on goal_pose
