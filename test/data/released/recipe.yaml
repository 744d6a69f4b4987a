version: 1
trainer: ppo
lessons:
  - {scenario: cafe, humans: 3, share: 3}
  - {scenario: office, map: room.yaml, robot: robot.yaml, humans: 2}
reward: {progress: 1, intrusion: -1}
warm_up: 0.2
steps: 512
seed: 3
entities: 3
entity_width: 4
widths: [8]
worlds: 8
rollout: 8
hold: 2
minibatch: 32
epochs: 2
clip: 0.25
entropy: 0.001
restraint: 0.01
discount: 0.975
trace_decay: 0.9
matrix_rate: 0.01
learning_rate: 0.002
evaluations: 1
evaluation_episodes: 2
