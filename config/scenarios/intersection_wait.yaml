# Two hallways, 2.4 m wide and 16 m long, cross. Somebody claims the crossing: they set off
# first and yield to no robot, which should wait.
version: 1
walls:
  - thickness: 0.2
    points:
      [[-8, -1.3], [-1.3, -1.3], [-1.3, -8], [1.3, -8], [1.3, -1.3], [8, -1.3], [8, 1.3],
       [1.3, 1.3], [1.3, 8], [-1.3, 8], [-1.3, 1.3], [-8, 1.3], [-8, -1.3]]
people:
  - position: [0, -2.8]
    yaw: 1.57
    spread: [0.5, 0.2]
    goals: [[0, 7]]
    speed: [1.1, 1.4]
    wait_for_robot: 5.4
    notices_robot: false
robot: {start: [-6.5, 0], spread: [0.5, 0.4], goal: [6.5, 0]}
