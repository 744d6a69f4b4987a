# A laboratory: crowded rooms of benches and chairs, off a corridor. Each seed builds another.
version: 1
world:
  shape: rectangle
  width: [17, 20]
  depth: [13, 15]
  rooms: 5
  corridor: 1.8
  door_width: [0.75, 1.2]
  extra_doors: 0.4
  askew: 0.15
  ragged: 0.08
  passage: 1.0
  tables: [7, 10]
  laptops: [3, 5]
  chairs: [6, 14]
  shelves: [6, 10]
  boxes: [3, 7]
  bins: [2, 4]
  unmapped: 0.4
humans:
  count: [8, 12]
