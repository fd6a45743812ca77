"""Episodes over time. Most are replayed, since a batch keeps only each one's totals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zonewise.agents.advice.blockers import find_blocker
from zonewise.agents.policies.policy import Policy
from zonewise.agents.policies.rollout import play
from zonewise.envs.core.state.codes import OUTAGE
from zonewise.envs.source import Source
from zonewise.envs.stepping.simulator import Simulator
from zonewise.envs.world.episode import Episode, EpisodeKey

STEPS = 144  # ten minutes each, in a day
LONG_WAIT = 0.5  # of an episode
NAMED_WAITS = 20

Reals = NDArray[np.float64]


class Incident(NamedTuple):
    hour: float
    text: str
    until: float | None = None  # the hour, if it lasts


@dataclass(frozen=True)
class LongWait:
    """A workload that lacked replicas for most of an episode."""

    workload: str
    hours: float
    pods: float  # the mean, while any waited
    reason: str


@dataclass(frozen=True)
class Timeline:
    """One episode under one policy, in equal steps."""

    billed: float  # USD, for instances and traffic
    hours: Reals  # (steps,) the end of each
    vcpu: Reals  # (steps, zones) at that time
    free_addresses: Reals  # (steps, subnets) at that time
    reclaimed_nodes: Reals  # (steps,) so far
    waiting_pods: Reals  # (steps,) the mean over the step
    hints_on_share: Reals  # (steps,) of the Services that ask for hints, or NaN if none does
    incidents: list[Incident]  # in order
    long_waits: list[LongWait]  # the longest first


class _Reading(NamedTuple):
    millicores: NDArray[np.int64]  # (zones,)
    free_addresses: NDArray[np.int64]  # (subnets,)
    dry: NDArray[np.bool_]  # (subnets,) has no address, or has refused a node for lack of them
    meters: Any  # a record of sums over the ticks before this one


def timeline_of(policy: Policy, source: Source, key: EpisodeKey) -> Timeline:
    return _replayed(policy, policy.fitted(source).episode(key))


def replay(policy: Policy, episodes: Sequence[Episode]) -> list[Timeline]:
    return [_replayed(policy, episode) for episode in episodes]


def _replayed(policy: Policy, episode: Episode) -> Timeline:
    recorder = Recorder(episode)
    play(policy, [episode], recorder.read)
    return recorder.timeline()


class Recorder:
    """Reads a batch of one at each decision, which is normally every five minutes or less."""

    def __init__(self, episode: Episode) -> None:
        self._episode, self._waits = episode, _Waits(episode)
        self._readings: dict[int, _Reading] = {}  # by tick

    def read(self, simulator: Simulator) -> None:
        state, tick = simulator.state, int(simulator.view.tick[0])
        if tick not in self._readings:
            self._waits.read(simulator)
        free, refused = state.subnets["free"][0].copy(), state.subnets["refused_at"][0] >= 0
        self._readings[tick] = _Reading(
            state.zones["vcpu"][0].copy(), free, refused | (free == 0), state.meters[0].copy()
        )

    def timeline(self) -> Timeline:
        return _in_steps(self._episode, self._readings, self._waits.longest())


class _Waits:
    def __init__(self, episode: Episode) -> None:
        self._plan, self._tick = episode.plan, 0
        self._ticks, self._pod_ticks = np.zeros((2, len(episode.plan.workloads)))
        self._reasons: dict[int, str] = {}

    def read(self, simulator: Simulator) -> None:
        tick = int(simulator.view.tick[0])
        waiting = simulator.state.workloads["waiting"][0, : len(self._ticks)]
        self._ticks += (waiting > 0) * (tick - self._tick)
        self._pod_ticks += waiting * (tick - self._tick)
        self._tick = tick
        for w in np.flatnonzero(self._ticks > LONG_WAIT * self._plan.scenario.ticks).tolist():
            if w not in self._reasons and len(self._reasons) < NAMED_WAITS:
                self._reasons[w] = _why_it_waits(simulator, w)

    def longest(self) -> list[LongWait]:
        hours = self._ticks * self._plan.scenario.tick / 3600
        waits = [
            LongWait(
                self._plan.workloads[w].name, hours[w], self._pod_ticks[w] / self._ticks[w], why
            )
            for w, why in self._reasons.items()
        ]
        return sorted(waits, key=lambda wait: (-wait.hours, -wait.pods))


def _why_it_waits(simulator: Simulator, w: int) -> str:
    workload = simulator.state.workloads[0, w]
    if workload["starved"]:
        return "They have a node, and its subnet has no address for them."
    if blocker := find_blocker(simulator, w):
        return blocker
    if workload["constrained"]:
        return "Spread, anti-affinity or a volume forbids the nodes that have room."
    return "A new node would take them, and the policy has launched none that did."


def _in_steps(episode: Episode, readings: dict[int, _Reading], waits: list[LongWait]) -> Timeline:
    scenario, ticks = episode.plan.scenario, list(readings)
    millicores, free, dry, meters = map(np.array, zip(*readings.values(), strict=True))
    edges = np.linspace(0, scenario.ticks, min(STEPS, scenario.ticks) + 1)
    latest = np.maximum(np.searchsorted(ticks, edges[1:], side="right") - 1, 0)

    def growth(sums: Reals) -> Reals:
        return np.asarray(np.diff(np.interp(edges, [0, *ticks], [0, *sums])))

    hintable, hours = growth(meters["hintable"]), np.array(ticks) * scenario.tick / 3600
    return Timeline(
        billed=float(meters["bill"][-1] + meters["traffic"][-1]),
        hours=edges[1:] * scenario.tick / 3600,
        vcpu=millicores[latest, : len(scenario.zones)] / 1000,
        free_addresses=free[latest, : len(scenario.subnets)],
        reclaimed_nodes=meters["reclaimed_nodes"][latest],
        waiting_pods=growth(meters["waited"].sum(axis=1)) / np.diff(edges),
        hints_on_share=growth(meters["hinted"]) / np.where(hintable > 0, hintable, np.nan),
        incidents=_incidents(episode, hours, dry, meters["reclaimed_nodes"]),
        long_waits=waits,
    )


def _incidents(
    episode: Episode, hours: Reals, dry: NDArray[np.bool_], reclaimed: Reals
) -> list[Incident]:
    """Outages, the first time that each subnet ran dry, and the largest reclaim."""
    plan, events, tick_hours = episode.plan, episode.events, episode.plan.scenario.tick / 3600
    found = [
        Incident(
            float(outage["tick"] * tick_hours),
            f"{plan.zones[outage['zone']]} went down",
            float(min(outage["until"] * tick_hours, hours[-1])),
        )
        for outage in events[(events["kind"] == OUTAGE) & (events["tick"] < plan.scenario.ticks)]
    ]
    found += [
        Incident(hours[times.argmax()], f"Subnet {subnet.name} in {subnet.zone} ran dry")
        for subnet, times in zip(plan.scenario.subnets, dry.T, strict=False)
        if times.any()
    ]
    if (taken := np.diff(reclaimed, prepend=0)).max() > 1:
        found.append(Incident(hours[taken.argmax()], f"{taken.max():.0f} spot nodes reclaimed"))
    return sorted(found, key=lambda incident: incident.hour)
