# What the first stage of `make pretrained` changes in the recipe.
method: search
worlds: 96
threads: 2
validationEpisodes: 400
validateEvery: 75
