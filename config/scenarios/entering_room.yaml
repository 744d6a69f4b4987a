# A room of 6 by 6 m opens on a hallway 2.4 m wide, by a door of 1.1 m. Somebody comes out as the
# robot nears it. The robot should let them out, and then go in.
version: 1
walls:
  - points: [[-0.55, 0], [-8, 0], [-8, -2.55], [8, -2.55], [8, 0], [0.55, 0]]
  - points: [[-3, 0], [-3, 6], [3, 6], [3, 0]]
people:
  - position: [0, 1.9]
    yaw: -1.57
    spread: [0.5, 0.2]
    goals: [[6.5, -1.3]]
    speed: [1.1, 1.4]
    wait_for_robot: 4.4
robot: {start: [-6.5, -1.3], spread: [0.5, 0.4], goal: [0, 4.5]}
