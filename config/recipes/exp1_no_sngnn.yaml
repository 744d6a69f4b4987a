# The config's own reward pays as much for two steps of progress as it takes for a collision.
version: 1
lessons: [{scenario: exp1_no_sngnn}]
reward: {arrival: 5, contact: -15}
steps: 3e6
entities: 4
worlds: 256
minibatch: 1024
trace_decay: 0.9
matrix_rate: 0.01
