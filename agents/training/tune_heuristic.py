"""Tune the `heuristic` baseline: `python -m zonewise.agents.training.tune_heuristic OUT`.

It gets the clusters and surcharges that `pretrained` gets, but may move only constant weights. It
is tuned by whole episodes, which finds better constants than PPO does.
"""

from itertools import compress
from pathlib import Path

import numpy as np
import typer
import yaml

from zonewise.agents.policies import terms
from zonewise.agents.policies.heuristic import TUNED, Weights
from zonewise.agents.training.network import Actor
from zonewise.agents.training.ppo import make_actor
from zonewise.agents.training.search import Search
from zonewise.agents.training.settings import read_settings
from zonewise.configs import CONFIGS
from zonewise.envs.files.documents import read_yaml
from zonewise.envs.files.outputs import write_text
from zonewise.envs.observation import FEATURE_VERSION
from zonewise.envs.source import Source

FAMILIES = ("random", "random", "random-teams")
SEARCH = {"method": "search", "worlds": 48, "twins": 3, "traitRate": 0}


def tune(out: Path, steps: int = 9_000_000, seed: int = 100) -> None:
    """Go on from the shipped weights, and write the mean of the later half of the updates."""
    settings = read_settings(CONFIGS / "pretraining.yaml", SEARCH)
    actor, done = make_actor(settings), read_yaml(TUNED)["steps"]
    assert isinstance(actor, Actor)
    search = Search(actor, Source.open(FAMILIES), settings, seed, linear=True)
    taken, tried = 0, list[Weights]()
    while taken < steps:
        taken += search.update(len(tried) + 1)
        tried.append((actor.prior + actor.linear.bias).detach().numpy())
        _write(out, np.mean(tried[len(tried) // 2 :], axis=0).tolist(), done + taken)
        print(f"{taken:,} of {steps:,} steps", flush=True)


def _write(out: Path, weights: list[float], steps: int) -> None:
    named = zip(terms.NAMES, (round(weight, 3) for weight in weights), strict=True)
    linear = dict(compress(named, terms.IS_LINEAR))
    tuned = {"featureVersion": FEATURE_VERSION, "steps": steps, "weights": linear}
    header = f"# Written by `python -m {__spec__.name}`.\n"
    write_text(out, header + yaml.safe_dump(tuned, sort_keys=False))


if __name__ == "__main__":
    typer.run(tune)
