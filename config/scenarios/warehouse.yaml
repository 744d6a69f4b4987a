# A warehouse: two halls of racks, with boxes left in the aisles. Each seed builds another.
version: 1
world:
  shape: rectangle
  width: [32, 38]
  depth: [20, 24]
  rooms: 2
  door_width: [0.75, 3.5]
  askew: 0.25
  ragged: 0.1
  aisle_width: [2.0, 2.8]
  shelf_depth: [1.1, 1.6]
  passage: 1.2
  tables: [1, 2]
  laptops: 1
  shelves: [4, 8]
  boxes: [14, 24]
  bins: [1, 3]
  unmapped: 0.5
humans:
  count: [8, 14]
