# The second stage of `make pretrained`, and how the heuristic is tuned. PPO learns what is best
# while it explores, and this sets the thresholds for a policy that no longer does.
method: search
surcharges: {evictions: 0.0005, waiting: 0.25, imbalance: 0.1, unused_launches: 0.02}
worlds: 48
twins: 3
traitRate: 0
validationEpisodes: 300
validateEvery: 1000
