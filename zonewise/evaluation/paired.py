"""Every policy on the same test episodes of every scenario."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, product
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from zonewise.agents.policies.outside import as_policy
from zonewise.agents.policies.policy import Policy
from zonewise.agents.policies.registry import BUILT_IN, UPSTREAM, load_policy
from zonewise.envs.errors import InputError
from zonewise.envs.scenario.load import Overrides
from zonewise.envs.source import ScenarioLike, Source
from zonewise.envs.world.episode import Episode, EpisodeKey, Split
from zonewise.evaluation.lineups import Label, Lineup, play_lineups
from zonewise.evaluation.timelines import Timeline

MAX_EPISODES = 10_000
WORTH_WORKERS = 10**7  # ticks times workloads, over all episodes: about five seconds of work


def evaluate(
    scenario: ScenarioLike | Sequence[ScenarioLike],
    policies: Any,
    episodes: int = 100,
    seed: int = 0,
    overrides: Overrides | None = None,
    demand: str | Path | None = None,
    spot_prices: str | Path | None = None,
) -> pd.DataFrame:
    """One row for each scenario, policy and episode, with the columns of episodes.csv.

    Args:
        policies: one, a list, or a dict by name. Each is what `load_policy` takes, a `Policy`, a
            Stable-Baselines3 model or a torch module.
    """
    sources = by_name(Source.open(scenario, overrides, demand, spot_prices))
    return run_paired(sources, _named(policies), episodes, seed)


def _named(agents: Any) -> dict[str, Policy]:
    if not isinstance(agents, Mapping):
        several = isinstance(agents, Iterable) and not isinstance(agents, str)
        listed = list(dict.fromkeys(agents)) if several else [agents]
        agents = {str(a) if isinstance(a, str | Path) else type(a).__name__: a for a in listed}
        if len(agents) < len(listed):
            raise InputError("Two of the policies are of one class. Name them, in a dict.")
    return {
        name: load_policy(agent) if isinstance(agent, str | Path) else as_policy(agent, name)
        for name, agent in agents.items()
    }


def with_baselines(names: Sequence[str]) -> list[str]:
    """Every built-in policy if none is named, and the upstream ones unless one of them is."""
    if not names:
        return list(BUILT_IN)
    return [*names, *UPSTREAM] if set(names).isdisjoint(UPSTREAM) else list(names)


def by_name(source: Source) -> dict[str, Source]:
    """Each scenario apart. A name that is taken gets a number: web-shop, web-shop (2)."""
    sources = source.each()
    own_names = {one.name for one in sources}
    named: dict[str, Source] = {}
    for one in sources:
        name, number = one.name, 1
        while name in named or (number > 1 and name in own_names):
            number += 1
            name = f"{one.name} ({number})"
        named[name] = one
    return named


def episode_keys(seed: int, numbers: Iterable[int]) -> list[EpisodeKey]:
    """From the test split, which training and checkpoint selection never see."""
    return [EpisodeKey(Split.TEST, seed, number) for number in numbers]


def first_keys(seed: int, episodes: int) -> list[EpisodeKey]:
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"{episodes:,} episodes is out of range. Choose 1 to {MAX_EPISODES:,}.")
    return episode_keys(seed, range(episodes))


def first_episode(source: Source) -> Episode:
    """For what does not depend on the seed."""
    return source.episode(EpisodeKey(Split.TEST, 0, 0))


def run_paired(
    sources: Mapping[str, Source],
    policies: Mapping[str, Policy | str],
    episodes: int,
    seed: int,
    jobs: int = 1,
) -> pd.DataFrame:
    """The rows of episodes.csv."""
    return play_paired(sources, policies, episodes, seed, jobs)[0]


def play_paired(
    sources: Mapping[str, Source],
    policies: Mapping[str, Policy | str],
    episodes: int,
    seed: int,
    jobs: int = 1,
    advance: Callable[[float], None] = lambda episodes: None,
) -> tuple[pd.DataFrame, dict[Label, Timeline]]:
    """Those rows, and the timelines that came with them. See `play_lineups`."""
    if not (sources and policies):
        raise InputError("There is nothing to evaluate. Give at least one scenario and one policy.")
    keys = first_keys(seed, episodes)
    lineups = [
        Lineup({name: source}, [(name, key) for key in keys], policies)
        for name, source in sources.items()
    ]
    played = play_lineups(lineups, jobs, advance)
    rows = (
        dict(zip(("scenario", "policy", "episode"), label, strict=True)) | played.results[label]
        for label in product(sources, policies, range(episodes))
    )
    return pd.DataFrame(rows), played.timelines


def useful_jobs(sources: Iterable[Source], runs: int) -> int:
    """Every core, unless `runs` episodes of each source would end before workers paid off."""
    work = accumulate(runs * first_episode(source).wanted.size for source in sources)
    return int(joblib.cpu_count()) if any(each >= WORTH_WORKERS for each in work) else 1
