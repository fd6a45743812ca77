"""Running a policy through whole episodes. The same keys give every policy the same worlds."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zonewise.agents.policies.policy import Policy
from zonewise.envs.scoring.measures import measure
from zonewise.envs.source import Source
from zonewise.envs.stepping.simulator import Simulator
from zonewise.envs.world.episode import Episode, EpisodeKey

BATCH_BYTES = 2**28  # a quarter of a gigabyte of state; features and scores take about as much
LARGEST_BATCH = 256

Result = dict[str, float]
Report = Callable[[float], None]  # is told how many episodes' worth of time has been played


def play(
    policy: Policy, episodes: Sequence[Episode], watch: Callable[[Simulator], None] | None = None
) -> Simulator:
    """Run one batch to its end. `watch` sees it at each decision, and at the end."""
    simulator = Simulator(episodes, policy.fleet, policy.takes_burstable)
    policy.begin_episodes(len(episodes))
    while True:
        if watch:
            watch(simulator)
        if simulator.ended.all():
            return simulator
        simulator.step(policy.act(simulator.view))


def endings(
    act: Callable[[Simulator, NDArray[np.intp]], ArrayLike],
    episodes: Sequence[Episode],
    fleet: bool,
    takes_burstable: bool = False,
) -> Iterator[tuple[int, Simulator, int]]:
    """Each episode's index, and its place in the batch, once it has ended.

    The batch sheds its ended clusters as it goes, so `act` is told the indices of those left.
    """
    simulator, running = Simulator(episodes, fleet, takes_burstable), np.arange(len(episodes))
    while len(running):
        simulator.step(act(simulator, running))
        ended = simulator.ended
        if 4 * ended.sum() >= len(running):
            yield from ((running[b], simulator, b) for b in np.flatnonzero(ended).tolist())
            running = running[~ended]
            if len(running):
                simulator.keep(~ended)


def results(
    policy: Policy, episodes: Sequence[Episode], report: Report | None = None
) -> list[Result]:
    """The measures of each episode."""
    durations = np.array([episode.plan.scenario.duration for episode in episodes])

    def watch(simulator: Simulator, running: NDArray[np.intp] | slice = slice(None)) -> None:
        if report:
            left = np.maximum(1 - simulator.seconds / durations[running], 0)
            report(len(episodes) - float(left.sum()))

    def act(simulator: Simulator, running: NDArray[np.intp]) -> ArrayLike:
        watch(simulator, running)
        return policy.act(simulator.view)

    if policy.remembers:
        ended = play(policy, episodes, watch)
        return [measure(ended, b) for b in range(len(episodes))]
    played = endings(act, episodes, policy.fleet, policy.takes_burstable)
    measured = {index: measure(simulator, b) for index, simulator, b in played}
    return [measured[index] for index in range(len(episodes))]


def log_excess(result: Result, surcharges: Mapping[Any, float]) -> float:
    """What tuning and validation minimise. In logs, small and large clusters count alike."""
    extra = sum(usd * result[name] for name, usd in surcharges.items())
    return math.log(max(result["total"] + extra - result["floor"], 1e-3))


def cluster_bytes(episode: Episode) -> int:
    """About the most memory that playing it takes."""
    # A fleet may grow to a node for every few pods, and each has a count for each workload.
    fleet_bytes = episode.wanted.shape[1] * int(episode.wanted.max(axis=0).sum())
    return int(sum(a.nbytes for a in episode.plan.state) + 2 * episode.wanted.nbytes + fleet_bytes)


def batches(episodes: Iterable[Episode]) -> Iterator[list[Episode]]:
    """In order. Each batch has one size of action space, and fits in memory."""
    batch: list[Episode] = []
    for episode in episodes:
        if batch and episode.plan.sizes[:3] != batch[0].plan.sizes[:3]:
            yield batch
            batch = []
        batch.append(episode)
        if len(batch) >= min(LARGEST_BATCH, BATCH_BYTES // cluster_bytes(episode)):
            yield batch
            batch = []
    if batch:
        yield batch


def run(policy: Policy, source: Source, keys: Sequence[EpisodeKey]) -> list[Result]:
    episodes = map(policy.fitted(source).episode, keys)
    return [result for batch in batches(episodes) for result in results(policy, batch)]
