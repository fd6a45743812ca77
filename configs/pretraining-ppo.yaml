# What the second stage of `make pretrained` changes in the recipe.
validationEpisodes: 400
validateEvery: 1000
