# The benchmark's own reward does not price an intrusion, which it nevertheless reports.
version: 1
lessons: [{scenario: crowdnav_pp}]
reward: {progress: 0.7, time: -0.12, contact: -60, in_the_way: -2.5}
warm_up: 0.05
steps: 3e7
matrix_rate: 0.01
entropy: 0.003
evaluation_episodes: 500
