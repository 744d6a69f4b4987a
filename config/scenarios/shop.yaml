# A shop: aisles between shelves, and a counter near one end. Each seed builds another.
version: 1
world:
  shape: random
  width: [15, 19]
  depth: [13, 16]
  askew: 0.2
  ragged: 0.07
  aisle_width: [1.2, 1.7]
  shelf_depth: [0.7, 1.0]
  passage: 1.0
  tables: [1, 2]
  laptops: 1
  shelves: [10, 16]
  boxes: [2, 6]
  bins: [1, 2]
  unmapped: 0.5
humans:
  count: [8, 12]
