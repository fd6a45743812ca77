version: 1
featureVersion: 2
command: make samples
libraries:
  zonewise: 0.1.0
  numpy: 2.4.6
  numba: 0.68.1
  torch: 2.13.0+cpu
  sb3-contrib: 2.9.2
seed: 0
steps: 64
scenarios:
- 0.yaml
settings:
  method: ppo
  worlds: 2
  twins: 2
  rolloutSteps: 16
  batchSize: 32
  epochs: 1
  learningRate: 0.0005
  clipRange: 0.2
  entropy: 0.0
  horizonHours: 24.0
  creditHours: 100.0
  discountByTime: true
  warmStart: true
  launchSharpness: 6.0
  waitSharpness: 3.0
  sharpenEachUpdate: 1.005
  sharpenAtMost: 2.5
  searchRate: 1.4
  traitRate: 0.5
  average: true
  validationEpisodes: 2
  validateEvery: 10
  threads: 1
