# The benchmark's own reward comes only at the end, so progress and time are priced as well.
version: 1
lessons: [{scenario: crowdnav}]
reward: {arrival: 10, contact: -20, personal_space: -10, progress: 0.7, time: -0.15}
steps: 5e6
