replay: {file: crowd.csv, frame_rate: 2, radius: 0.2, start: [0, 2]}
world: {width: 12, depth: 8}
lidar: {beams: 90}
