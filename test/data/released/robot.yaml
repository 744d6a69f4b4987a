version: 1
robot: {drive: differential, radius: 0.2, max_speed: 0.6, max_reverse_speed: 0.1, max_yaw_rate: 1.5, max_acceleration: 1, max_yaw_acceleration: 3, delay: 0.08, odometry_drift: 0.02, goal_radius: 0.25}
lidar: {beams: 120, field_of_view: 6.28, min_range: 0.12, range: 8, noise: 0.01, legs: true, table_legs: false}
tracker: {range: 5, field_of_view: 3, noise: 0.05, velocity_noise: 0.1, miss_rate: 0.1, ghost_rate: 0.1, capacity: 6}
