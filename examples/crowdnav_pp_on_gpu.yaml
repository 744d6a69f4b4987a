# socnav train ppo --recipe examples/crowdnav_pp_on_gpu.yaml --device cuda
#
# The shipped `crowdnav_pp` recipe in few, large steps. A GPU takes about as long for thousands of
# worlds as for a few, so what counts there is the number of steps and updates.
version: 1
lessons: [{scenario: crowdnav_pp}]
reward: {progress: 0.7, time: -0.12, contact: -60, in_the_way: -2.5}
warm_up: 0.05
steps: 1.2e7
worlds: 8192
rollout: 16
minibatch: 4096
matrix_rate: 0.02
entropy: 0.003
evaluations: 2
evaluation_episodes: 500
