version: 1
seed: 0
steps: 512
evaluations: 2
evaluation_episodes: 2
trainer: mappo
lessons:
- scenario: peekaboo
  map: four_rooms
  share: 1.0
reward: {}
warm_up: 0.0
entities: 10
entity_width: 4
widths:
- 8
worlds: 4
hold: 1
rollout: 8
minibatch: 32
epochs: 1
learning_rate: 0.001
matrix_rate: 0.015
discount: 0.99
trace_decay: 0.8
clip: 0.2
entropy: 0.0
