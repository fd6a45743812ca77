"""Tune the `heuristic` baseline by CMA-ES: `python -m zonewise.agents.training.tune_heuristic`."""

from collections.abc import Iterable
from pathlib import Path

import cma
import numpy as np
import typer
import yaml
from joblib import Parallel, delayed

from zonewise.agents import terms
from zonewise.agents.heuristic import Weights, weights_from
from zonewise.agents.training.trials import OUTLIER, Reals, directions, try_changes
from zonewise.envs.files import write_text
from zonewise.envs.observation import FEATURE_VERSION
from zonewise.envs.source import Source
from zonewise.envs.world.episode import Episode, EpisodeKey, Split

# A good start saves most of the search. These are rounded from shorter searches.
START = {
    # Buy cheap capacity, in nodes of a fitting size.
    "rank capacity_premium": -5,
    "rank fit_premium": -0.3,
    "rank covered": 1.3,
    "rank spare": -1.2,
    "rank size": 0.3,
    "rank small": -0.6,
    "rank grain": 0.4,
    "rank zone_share": -0.8,
    "rank relief": 0.6,
    "rank cpu_rich": 0.2,
    "rank spot": 0.7,
    "rank risk": -0.35,
    "rank trouble": -1.6,
    # Keep zones level.
    "rank uneven": -1.8,
    "rank tilt": -1.8,
    "rank overfill": -0.6,
    "rank zone_vcpu": -2,
    "rank zone_cluster_vcpu": -0.6,
    "rank zone_headroom": -0.85,
    "rank zone_lacking": 0.65,
    "rank zone_crowding": -1,
    "rank zone_leading": 0.3,
    "rank zone_trailing": 0.4,
    "rank hints_at_stake": -2,
    # Spare addresses.
    "rank zone_address_pressure": -0.8,
    "rank emptiest_in_zone": 2,
    "rank subnet_starved": -0.6,
    "rank address_cost": -2,
    "rank address_share": -0.3,
    "rank starves": -3.5,
    # Serve Pending pods. Replace nodes that are dear or have long been too large.
    "gate provision": 5,
    "gate replace": -2,
    "gate best_saving replace": 0.8,
    "gate payback replace": 0.4,
    "gate quiet replace": 1,
    "gate replaced_premium replace": 1,
    "gate churn replace": -0.4,
    "gate spot replace": 1.2,
    "gate fit_premium replace": 1,
    "rank fit_premium replace": -2,
    "rank size replace": -0.7,
    # Launch ahead only into a thin zone.
    "gate review": -0.9,
    "gate zone_vcpu review": -3,
    "gate zone_lacking review": 1.2,
    "gate zone_trailing review": -0.4,
    "gate headroom review": -0.4,
    "gate above_usual review": 0.7,
    "gate rolling review": 0.8,
    "gate volatility review": -0.6,
    "gate lost_traffic review": 2,
    "gate starved review": 0.5,
    "gate imbalance_weight review": 0.25,
    "gate pods review": 0.2,
    "gate hints_at_stake review": -1,
    "gate tilt review": -0.5,
    "rank zone_lacking review": 1.2,
    "rank zone_headroom review": -0.6,
}
POPULATION = 40
WORLDS = 20  # new ones for each generation, the same for all its candidates


def tune(out: Path, generations: int = 80, jobs: int = 2) -> None:
    start, count = weights_from(START), len(terms.LINEAR_TERMS)
    steps = directions(lambda _: start, _worlds(0, range(5 * WORLDS)), count)
    # Short moves and a fixed spread, since noise misleads the adaptation of both.
    options = {
        "popsize": POPULATION,
        "seed": 1,
        "CMA_cmean": 0.3,
        "AdaptSigma": False,
        "verbose": -9,
    }
    search, means = cma.CMAEvolutionStrategy(np.zeros(count), 1.4, options), []
    with Parallel(jobs) as parallel:
        for generation in range(1, generations + 1):
            candidates = search.ask()
            weights = (start + candidates @ steps).astype(np.float32)
            shares = np.array_split(range(WORLDS), jobs)
            played = np.vstack(parallel(delayed(_play)(weights, generation, s) for s in shares))
            relative = np.tanh((played - np.median(played, axis=1, keepdims=True)) / OUTLIER)
            search.tell(candidates, relative.mean(axis=0).tolist())
            # Each generation is noisy, so what is kept is the mean of the last third.
            means.append(start + search.mean @ steps)
            _write(out, np.mean(means[2 * len(means) // 3 :], axis=0)[:count], generation)
            print(f"generation {generation} of {generations}", flush=True)


def _worlds(seed: int, numbers: Iterable[int]) -> list[Episode]:
    source = Source.open("random")
    return [source.episode(EpisodeKey(Split.TRAINING, seed, int(number))) for number in numbers]


def _play(candidates: Weights, generation: int, numbers: Iterable[int]) -> Reals:
    worlds, nothing = _worlds(generation, numbers), weights_from({})
    return try_changes(lambda _: nothing, worlds, np.stack([candidates] * len(worlds))).log_excess


def _write(out: Path, weights: Reals, generations: int) -> None:
    named = dict(zip(terms.NAMES, weights.round(3).tolist(), strict=False))
    tuned = {"featureVersion": FEATURE_VERSION, "generations": generations, "weights": named}
    header = f"# Written by `python -m {__spec__.name}`.\n"
    write_text(out, header + yaml.safe_dump(tuned, sort_keys=False))


if __name__ == "__main__":
    typer.run(tune)
