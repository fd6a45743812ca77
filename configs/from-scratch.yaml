# What `zonewise train --from scratch` changes in the recipe. An untrained agent has much to learn
# about the next hour, so it takes short rollouts, two passes over each, and a near horizon.
warmStart: false
worlds: 16
rolloutSteps: 128
batchSize: 1024
epochs: 2
learningRate: 0.0005
horizonHours: 2
creditHours: 2
sharpenEachUpdate: 1.02
validationEpisodes: 24
validateEvery: 4
