"""Playing many episodes under many policies, shared out among worker processes."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray

from zonewise.agents.policies.policy import Policy
from zonewise.agents.policies.registry import load_policy
from zonewise.agents.policies.rollout import (
    LARGEST_BATCH,
    Report,
    Result,
    batches,
    play,
    results,
    run,
)
from zonewise.agents.workers import worker_pool
from zonewise.envs.scoring.measures import measure
from zonewise.envs.source import Source
from zonewise.envs.stepping.simulator import Simulator
from zonewise.envs.world.episode import Episode, EpisodeKey, Split
from zonewise.evaluation.counters import counters
from zonewise.evaluation.timelines import Recorder, Timeline

TASKS_A_WORKER = 8  # so that none is left working long after the others

Label = tuple[str, str, int]  # the names of a source and a policy, and an episode's number


class Lineup(NamedTuple):
    """Each policy plays each day. A day is drawn once, and days of one size share a batch."""

    sources: Mapping[str, Source]
    days: Sequence[tuple[str, EpisodeKey]]  # by the name of their source
    policies: Mapping[str, Policy | str]  # or what `load_policy` takes, for a worker to load


@dataclass
class Played:
    results: dict[Label, Result] = field(default_factory=dict)
    # Of the episodes that had a batch to themselves, as large ones do, which are slow to replay.
    timelines: dict[Label, Timeline] = field(default_factory=dict)


def play_lineups(
    lineups: Sequence[Lineup], jobs: int, advance: Callable[[float], None] = lambda episodes: None
) -> Played:
    """The same for any number of jobs. Workers take them in order, so put the slowest first.

    Args:
        advance: told, from another thread, how many more episodes' worth has been played.
    """
    workers = min(jobs, joblib.cpu_count())
    tasks = list(_tasks([each for lineup in lineups for each in _fitted(lineup)], workers))
    workers = min(workers, len(tasks))
    pool = worker_pool(workers, max_nbytes=None, batch_size=1, return_as="generator")
    if workers > 1:
        starting = pool(joblib.delayed(_start)() for _ in range(workers))
        _compile()
        list(starting)
    played = Played()
    with counters(len(tasks), advance) as done:
        calls = (joblib.delayed(_play)(task, done[n : n + 1]) for n, task in enumerate(tasks))
        for part in pool(calls):
            played.results |= part.results
            played.timelines |= part.timelines
    return played


def _start() -> None:
    """A worker imports this module to call it, while the command's own process is busy."""


def _compile() -> None:
    """If need be, or each worker would."""
    brief = Source.open("web-shop", {"duration": "10m"})
    for name in ("heuristic", "karpenter"):  # the features and the planners
        run(load_policy(name), brief, [EpisodeKey(Split.TRAINING, 0, 0)])


def _loaded(policy: Policy | str) -> Policy:
    return load_policy(policy) if isinstance(policy, str) else policy


def _fitted(lineup: Lineup) -> Iterator[Lineup]:
    """A policy that pads or tunes its scenarios does so here, once, and gets its own lineup."""
    others = {}
    for name, policy in lineup.policies.items():
        fit = _loaded(policy).fitted
        sources = {scenario: fit(source) for scenario, source in lineup.sources.items()}
        if sources == lineup.sources:
            others[name] = policy
        else:
            yield Lineup(sources, lineup.days, {name: policy})
    if others:
        yield lineup._replace(policies=others)


def _tasks(lineups: Sequence[Lineup], workers: int) -> Iterator[Lineup]:
    """Enough for the workers. Policies are parted first, since small batches cost more."""
    hands = math.ceil(TASKS_A_WORKER * workers / len(lineups)) if workers > 1 else 1
    dealt = [
        lineup._replace(policies=dict(list(lineup.policies.items())[hand::hands]))
        for lineup in lineups
        for hand in range(min(hands, len(lineup.policies)))
    ]
    for sources, days, policies in dealt:
        # A copy of a source leaves its cached arrays behind, which are quicker to rebuild.
        copies = {name: replace(source) for name, source in sources.items()}
        size = min(LARGEST_BATCH, math.ceil(len(days) / math.ceil(workers / len(dealt))))
        yield from (Lineup(copies, days[at:][:size], policies) for at in range(0, len(days), size))


def _play(lineup: Lineup, done: NDArray[np.float64]) -> Played:
    played, names = Played(), (name for name, _ in lineup.days)
    policies = {name: _loaded(policy) for name, policy in lineup.policies.items()}

    def report(episodes: float) -> None:
        done.fill(len(played.results) + episodes)

    for batch in batches(lineup.sources[name].episode(key) for name, key in lineup.days):
        days = [(next(names), episode.key.number) for episode in batch]
        for name, policy in policies.items():
            labels = [(source, name, number) for source, number in days]
            if len(batch) > 1:
                played.results |= zip(labels, results(policy, batch, report), strict=True)
            else:
                (label,) = labels
                played.results[label], played.timelines[label] = _alone(policy, batch[0], report)
    report(0)
    return played


def _alone(policy: Policy, episode: Episode, report: Report) -> tuple[Result, Timeline]:
    recorder = Recorder(episode)

    def watch(simulator: Simulator) -> None:
        recorder.read(simulator)
        report(min(1, simulator.seconds[0] / episode.plan.scenario.duration))

    return measure(play(policy, [episode], watch)), recorder.timeline()
