# Customers come in, queue across the robot's way, are served one by one, and leave.
world: {shape: rectangle, width: 14, depth: 9}
furniture: [{kind: table, position: [0, 3.3], size: [2.4, 0.8]}]
queues:
  counter: {line: [[0, 2.4], [0, -2.4]], service: [3, 5]}
people:
  - position: [-3, -3.8]
    yaw: 1.57
    copies: 6
    steps: [{pause: [0, 4]}, enter, {queue: counter}, {walk: [6.3, 3]}, leave, repeat]
robot: {start: [-6, 1], spread: [0.3, 1], goal: [5.5, 0]}
task: {time_limit: 90}
