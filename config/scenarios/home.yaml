# A flat: five small rooms off a hall, with narrow doors. Each seed builds another.
version: 1
world:
  shape: random
  width: [10, 12]
  depth: [8.5, 10]
  rooms: 5
  corridor: 1.4
  door_width: [0.75, 0.95]
  extra_doors: 0.25
  askew: 0.12
  ragged: 0.07
  passage: 0.9
  tables: 1
  sofas: [1, 2]
  beds: [1, 3]
  shelves: [4, 8]
  chairs: [1, 6]
  plants: [0, 1]
  boxes: [0, 3]
  bins: [1, 2]
  unmapped: 0.3
humans:
  count: [2, 4]
