# The shipped recipe for `zonewise train`. Change keys with --settings FILE.
task: fleet             # or provisioning, to learn launches alone
method: ppo             # or search, which uses the keys down to twins, and from searchRate on
worlds: 24              # episodes played at once; fewer for a large cluster or catalogue
twins: 4                # clusters that play each, as one another's baseline; pairs, in the search
rolloutSteps: 256       # of each cluster between updates: about half a simulated day
batchSize: 2048
epochs: 1
learningRate: 0.001
clipRange: 0.2
entropy: 0.0

horizonHours: 24        # of simulated time, over which costs fade to 1/e
creditHours: 3          # the same for GAE's lambda
discountByTime: true    # false counts every step as three minutes
surcharges: {}          # USD added for each unit of a measure, such as {evictions: 0.005}

warmStart: true         # start from the heuristic; see from-scratch.yaml
launchSharpness: 6      # logits for each unit of its score, among launches
waitSharpness: 3        # and among moves, launching and waiting
sharpenEachUpdate: 1.005 # both grow by this factor, and the learning rate falls by it,
sharpenAtMost: 2.5      # up to this many times

searchRate: 1.4         # the step of the search, in its weights
traitRate: 0.5          # and in how they depend on the cluster's traits

average: true           # validate a running mean of the weights, not the latest
keepBest: true          # false keeps the last instead, as for a run that another goes on from
validationEpisodes: 96  # fewer for a large cluster or catalogue, down to 20
validateEvery: 30       # updates
threads: 1              # processes, in the search
