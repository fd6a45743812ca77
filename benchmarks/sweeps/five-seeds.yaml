# The first stage of `make pretrained`, on `random` alone and for a tenth of its steps.
version: 1
seeds: [0, 1, 2, 3, 4]
scenarios: [random]
steps: 1100000
settings:
  pretraining:
    surcharges: {bill: 0.2, waiting: 0.75, imbalance: 0.25, unused_launches: 0.02}
    worlds: 32
    twins: 6
    rolloutSteps: 384
    batchSize: 4096
    learningRate: 0.0005
    creditHours: 10
    launchSharpness: 8
    validationEpisodes: 48
evaluate:
  scenarios: [web-shop, uneven-zones, subnet-exhaustion, spot-crunch, zone-outage, batch-bursts]
  episodes: 30
  baselines: [heuristic]
