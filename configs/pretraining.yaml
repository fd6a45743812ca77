# What `make pretrained` changes in the recipe: a search, on two cores.
method: search
worlds: 96
threads: 2
validationEpisodes: 400
validateEvery: 75
