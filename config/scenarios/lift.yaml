# A lift arrives as the robot nears it, and eight people pour into the corridor.
walls:
  - points: [[-0.7, 1.5], [-9, 1.5], [-9, -1.5], [9, -1.5], [9, 1.5], [0.7, 1.5]]
  - points: [[-1.4, 1.5], [-1.4, 4.3], [1.4, 4.3], [1.4, 1.5]]
people:
  - position: [0, 3]
    yaw: -1.57
    copies: 5
    spread: [1, 0.9]
    steps: [{wait: {inside: [[-4.5, -2], [9, 2]]}}, {signal: doors}, enter, {walk: [-7.5, 0]}, leave]
  - position: [0, 3]
    yaw: -1.57
    copies: 3
    spread: [1, 0.9]
    steps: [{wait: doors}, enter, {walk: [7.5, 0]}, leave]
robot: {start: [-7.5, 0], spread: [0.5, 0.4], goal: [6, 0]}
