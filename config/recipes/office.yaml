lessons:
  - {scenario: office, share: 0.001}
  - scenario: {world: {shape: rectangle, width: [13,15], depth: [10,11], rooms: 2, door_width: 1.5, tables: [3,4], plants: [2,3]}, humans: {count: 10}, lidar: {beams: 180}, randomisation: {enabled: false}}
reward: {progress: 1, personal_space: -2, intrusion: -2, in_the_way: -0.5}
steps: 6e6
worlds: 256
hold: 3
discount: 0.97
minibatch: 1024
evaluations: 2
evaluation_episodes: 300
