# The second stage of `make pretrained`. PPO learns what is best while it explores, and this sets
# the thresholds for a policy that no longer does, and fits them to each kind of cluster.
method: search
surcharges: {bill: 0.2, waiting: 0.75, imbalance: 0.25, unused_launches: 0.02}
worlds: 48
twins: 3
searchRate: 0.9
traitRate: 0.35
validationEpisodes: 300
validateEvery: 1000
threads: 2
