version: 1
name: clinic
step: 0.1
world: {shape: rectangle, width: [11, 12], depth: 8, centre: [0, 0], tables: 1, plants: [0, 1], laptops: 1}
walls:
  - {points: [[0, 4], [0, 2]], thickness: 0.2}
furniture:
  - {kind: table, position: [3.5, 2.5], yaw: 0, size: [1.6, 0.8]}
humans:
  count: [4, 5]
  model: mixed
  speed: 1.2
  speed_spread: 0.1
  radius: [0.22, 0.25]
  max_acceleration: 2.5
  max_yaw_rate: 3.5
  field_of_view: 3.2
  notice_robot: 0.8
  neighbours: 8
  neighbour_range: 4
  time_horizon: 2.5
  group_size: [2, 3]
  activities: {walk: 4, stand: 1, talk: 1, walk_together: 1, work: 1}
  reactions: {regular: 3, impassive: 1, surprised: 1, scared: 1, curious: 1, threatening: 1}
people:
  - {position: [-1, -2.5], yaw: 1, goals: [[2, -2.5]], then: repeat, delay: [0, 1], speed: 1, radius: 0.24}
  - {position: [-3, 2], copies: 2, spread: 0.8, group: 1, reaction: regular, notices_robot: true}
  - {position: [1, 0], goals: [[-2, 0]], then: roam, wait_for_robot: 3}
robot:
  count: 2
  start: [-4, -1]
  spread: 0.2
  yaw: 0
  goal: [4, -1]
  others: [{start: [4, 0], goal: [-4, 0]}]
  drive: holonomic
  radius: 0.22
  max_speed: 0.9
  max_reverse_speed: 0.3
  max_yaw_rate: 1.5
  max_acceleration: 1.5
  max_yaw_acceleration: 4
  delay: 0.06
  odometry_drift: 0.02
  goal_radius: 0.35
lidar: {beams: 90, field_of_view: 4.7, min_range: 0.1, range: 9, noise: 0.02, legs: true, table_legs: true}
tracker: {range: 6, field_of_view: 5, noise: 0.04, velocity_noise: 0.1, miss_rate: 0.05, ghost_rate: 0.2, capacity: 8}
randomisation:
  enabled: true
  radius: [0.9, 1.1]
  speed: [0.8, 1.1]
  yaw_rate: [0.8, 1.1]
  acceleration: [0.8, 1.2]
  delay: [0, 0.1]
  lidar_range: [0.7, 1]
  lidar_noise: [0, 0.02]
  blind: 0.5
  blind_sector: [0, 1]
  legs: 0.5
  table_legs: 0.5
  tracker_range: [0.8, 1]
  tracker_noise: [0, 0.05]
  tracker_miss_rate: [0, 0.1]
  tracker_ghost_rate: [0, 0.2]
  no_tracker: 0.1
task:
  sectors: 16
  people: 3
  look_ahead: 1.2
  time_limit: 3
  reward: {progress: 1, arrival: 5, contact: -10, personal_space: -1, intrusion: -1, in_the_way: -1, groups: -1, smoothness: -0.01, time: -0.05}
