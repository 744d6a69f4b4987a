# Somebody who is not looking crosses the robot's way, and stops dead right in front of it.
world: {shape: rectangle, width: 16, depth: 7}
people:
  - position: [0, -2.2]
    yaw: 1.57
    spread: [0.5, 0.2]
    speed: [1.2, 1.5]
    notices_robot: false
    steps:
      - wait: {near: 4.7}
      - {walk: [0, 2.8], until: {ahead: 5}}
      - stop: [4, 6]
      - walk: [0, 2.8]
robot: {start: [-6.5, 0], spread: [0.5, 0.3], goal: [6.5, 0]}
