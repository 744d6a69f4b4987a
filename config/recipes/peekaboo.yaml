# One team for all five maps. The game's fine for the n-th hit on a wall is n times the first,
# which would teach a novice to stand still, so hits are free here.
version: 1
trainer: mappo
lessons:
  - {scenario: peekaboo, map: four_rooms, share: 8}
  - {scenario: peekaboo, map: blocked_door, share: 3}
  - {scenario: peekaboo, map: hurdles, share: 3}
  - {scenario: peekaboo, map: two_teams, share: 1.5}
  - {scenario: peekaboo, map: crowd, share: 0.5}
reward: {wall_hit_active: 0, wall_hit_passive: 0, boundary: 0}
steps: 1.5e7
worlds: 256
rollout: 64
minibatch: 4096
matrix_rate: 0.01
discount: 0.995
trace_decay: 0.95
entropy: 0.003
evaluations: 5
evaluation_episodes: 100
