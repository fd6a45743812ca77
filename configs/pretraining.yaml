# The first stage of `make pretrained`. The heuristic is tuned with the same surcharges.
# Near its best the total hardly changes as its parts trade against each other, so they choose the
# point: the bill and waiting come before evictions.
surcharges: {bill: 0.2, waiting: 0.75, imbalance: 0.25, unused_launches: 0.02}
worlds: 32
twins: 6
rolloutSteps: 384
batchSize: 4096
learningRate: 0.0005
creditHours: 10         # with 4, it unlearns the replacements that pay back slowly
launchSharpness: 8
keepBest: false
validationEpisodes: 300
validateEvery: 50
