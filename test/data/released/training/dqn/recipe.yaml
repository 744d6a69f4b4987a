version: 1
seed: 0
steps: 160
evaluations: 2
evaluation_episodes: 2
trainer: dqn
worlds: 4
transformer: false
entities: 2
entity_width: 4
widths:
- 8
stream_width: 4
replay: 10000
minibatch: 8
learning_rate: 0.002
discount: 0.98
return_steps: 5
reward_scale: 0.1
target_period: 20
exploration_share: 0.2
final_exploration: 0.02
config: exp1_no_sngnn
definition:
  rendering:
    resolution_view: 1000
    milliseconds: 30.0
  episode:
    episode_length: 200
    time_step: 1.0
  robot:
    robot_radius: 0.25
    goal_radius: 0.35
    robot_type: diff_drive
  human:
    human_diameter: 0.72
    human_goal_radius: 0.25
    human_policy: random
    gaze_angle: 3.14159
    fov_angle: 6.2831853
    prob_to_avoid_robot: 0.0
  laptop:
    laptop_width: 0.4
    laptop_length: 0.6
  plant:
    plant_radius: 0.4
  table:
    table_width: 1.5
    table_length: 3.0
  wall:
    wall_thickness: 0.2
  human_human_interaction:
    interaction_radius: 0.72
    interaction_goal_radius: 1.44
    noise_variance: 0.005
  human_laptop_interaction:
    human_laptop_distance: 0.3
  env:
    margin: 0.5
    max_advance_human: 0.1
    max_advance_robot: 0.1
    max_rotation: 0.387596899
    wall_segment_size: 1.0
    speed_threshold: 0.005
    crowd_dispersal_probability: 0.0
    human_laptop_dispersal_probability: 0.0
    crowd_formation_probability: 0.0
    human_laptop_formation_probability: 0.0
    reward_file: dsrnn
    cuda_device: 0
    min_static_humans: 0
    max_static_humans: 0
    min_dynamic_humans: 1
    max_dynamic_humans: 1
    min_tables: 0
    max_tables: 0
    min_plants: 1
    max_plants: 1
    min_laptops: 0
    max_laptops: 0
    min_h_h_dynamic_interactions: 0
    max_h_h_dynamic_interactions: 0
    min_h_h_dynamic_interactions_non_dispersing: 0
    max_h_h_dynamic_interactions_non_dispersing: 0
    min_h_h_static_interactions: 0
    max_h_h_static_interactions: 0
    min_h_h_static_interactions_non_dispersing: 0
    max_h_h_static_interactions_non_dispersing: 0
    min_human_in_h_h_interactions: 0
    max_human_in_h_h_interactions: 0
    min_h_l_interactions: 0
    max_h_l_interactions: 0
    min_h_l_interactions_non_dispersing: 0
    max_h_l_interactions_non_dispersing: 0
    get_padded_observations: false
    set_shape: square
    add_corridors: false
    min_map_x: 10.0
    max_map_x: 10.0
    min_map_y: 10.0
    max_map_y: 10.0
