# A hallway 2 m wide turns left between legs of 9 m. Somebody comes round the corner
# as the robot does.
version: 1
walls:
  - thickness: 0.2
    points: [[-9, -1.1], [1.1, -1.1], [1.1, 9], [-1.1, 9], [-1.1, 1.1], [-9, 1.1], [-9, -1.1]]
people:
  - position: [-0.2, 4.2]
    yaw: -1.57
    spread: [0.3, 0.3]
    goals: [[-8, 0]]
    speed: [1.1, 1.4]
    wait_for_robot: 5.6
robot: {start: [-7.5, 0], spread: [0.5, 0.3], goal: [0, 7.5]}
