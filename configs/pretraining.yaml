# What `make pretrained` changes in the recipe. The heuristic is tuned with the same.
# Near its best the total hardly changes as evictions trade against the bill, so the surcharges
# choose the point: fewer evictions than Karpenter, and less waiting, before the last of imbalance.
surcharges: {evictions: 0.0005, waiting: 0.25, imbalance: 0.1, unused_launches: 0.02}
worlds: 48
rolloutSteps: 192
creditHours: 4
validationEpisodes: 120
validateEvery: 1000
