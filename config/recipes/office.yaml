# A policy for real robots: many buildings, many robots, and poor sensors. Small buildings give as
# many encounters a step as large ones, for half the work.
version: 1
lessons:
  - {scenario: office, share: 1}
  # Most people here ignore the robot, so it cannot count on them to do the avoiding.
  - share: 11
    scenario:
      world: &small
        {shape: rectangle, width: [13, 16], depth: [9, 11], rooms: 2, door_width: 1.5,
         tables: [2, 4], plants: [1, 3]}
      humans: {count: [8, 11], notice_robot: 0.4}
      lidar: {beams: 128}
      randomisation: &mild
        {radius: [0.9, 1.1], speed: [0.9, 1.1], yaw_rate: [0.9, 1.1], acceleration: [0.8, 1.2],
         delay: [0, 0.25], tracker_noise: [0, 0.05], tracker_miss_rate: [0, 0.05],
         tracker_ghost_rate: 0, no_tracker: 0, blind: 0, legs: 0.15, table_legs: 0}
  # The same in a corridor and its doors.
  - share: 11
    scenario:
      world: {shape: rectangle, width: [14, 16], depth: [10, 12], rooms: 4, corridor: 2.4,
              door_width: 1.5, tables: [0, 2], plants: [1, 3]}
      humans: {count: [8, 11], notice_robot: 0.5}
      lidar: {beams: 128}
      randomisation: {<<: *mild, delay: [0, 0.1]}
  # Any robot, on a slow link, among people of another model too.
  - share: 6
    scenario:
      world: {shape: random, width: [12, 16], depth: [10, 12], rooms: 3, door_width: 1.3,
              tables: [0, 3], plants: [0, 4]}
      humans: {count: [3, 9], model: mixed, notice_robot: 0.7}
      lidar: {beams: 240}
      randomisation:
        {radius: [0.45, 1.75], speed: [0.2, 1.5], yaw_rate: [0.7, 2], acceleration: [0.4, 1.6],
         delay: [0, 0.3], no_tracker: 0.5}
  - share: 1.5
    robot: turtlebot4
    scenario: &preset
      world: *small
      humans: {count: [3, 9]}
      randomisation: {delay: [0, 0.3], no_tracker: 0.5}
  - {scenario: *preset, robot: jackal, share: 1.5}
reward:
  {progress: 2, arrival: 20, contact: -45, personal_space: -4.5, intrusion: -3.2,
   in_the_way: -1.2, time: -0.35}
warm_up: 0.4
steps: 1e8
entities: 6
widths: [192, 128, 128]
hold: 3
minibatch: 2048
epochs: 2
matrix_rate: 0.007
discount: 0.97
entropy: 0.005
restraint: 0.007
evaluation_episodes: 400
