"""A lower bound on an episode's total up to each tick, whatever the policy.

Give each pod any worth such that no node for sale can hold more than it costs. Then a fleet costs
at least what its pods are worth, and each wanted replica costs at least the lesser of its worth and
its waiting. A node that must stay is billed in full, less the worth of what it could hold. Any
other listed node wastes that difference until it goes, and its going takes evictions.

Each group of workloads that shares no node with the others takes, in each hour, the best of several
such valuations. A pool's minimum size is a bound too.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from zonewise.envs.core.state.codes import NEVER, NONE, OFF, OUTAGE
from zonewise.envs.scoring.capacity import Group, Integers, Reals, capacity_of, most_running, prices
from zonewise.envs.scoring.staying import Minimum
from zonewise.envs.scoring.worth import add_up, appraise, yardsticks
from zonewise.envs.world.episode import Episode


class Floor(NamedTuple):
    """Each (ticks,) USD. The first four are a bound on the bill, traffic and waiting alone."""

    staying_nodes: Reals  # that are static, cordoned or held by a rule
    pods: Reals  # the cheapest room for the pods that those cannot hold, or else their waiting
    never_running: Reals  # the waiting of pods that no node can take
    traffic: Reals  # that no placement keeps in its zone
    balance: Reals  # the dearer zones that replicas spread to, or else their imbalance
    moving: Reals  # the evictions from listed nodes, or else what keeping those wastes


class _Time(NamedTuple):
    ticks: Integers  # (ticks,) counted from 0
    hour: Integers  # (ticks,)
    edges: Integers  # (hours + 1,) in ticks
    zones_down: Reals  # (ticks,)
    tick_hours: float


def floor_parts(episode: Episode) -> Floor:
    scenario, workloads = episode.plan.scenario, episode.plan.state.workloads
    (groups, minimums), time = capacity_of(episode), _time_of(episode)
    running = episode.wanted.T.astype(float, order="C")  # NumPy is quicker along the long axis
    parts = np.zeros((len(Floor._fields), scenario.ticks))
    floor, waiting = Floor(*parts), workloads["waiting_price"]

    # Without hints, only one request in `live zones` stays in its zone.
    if (gb := (workloads["routing"] == OFF) * workloads["gb_per_hour"]).any():
        crossing = 1 - 1 / np.maximum(len(episode.plan.zones) - time.zones_down, 1)
        floor.traffic[:] = gb * scenario.objective.cross_zone_gb @ running * crossing
    for w, most in enumerate(most_running(episode, groups).tolist()):
        if most < NEVER:
            floor.never_running[:] += waiting[w] * np.maximum(running[w] - most, 0)
            running[w] = np.minimum(running[w], most)
    for w in (workloads["fargate_pool"] != NONE).nonzero()[0]:
        floor.pods[:] += min(workloads["fargate_price"][w], waiting[w]) * running[w]
    for group in groups:
        _add_group(floor, group, prices(episode, group), running[group.members], minimums, time)
    parts *= time.tick_hours * (1 - 1e-9)  # or rounding lifts it over a total that equals it
    return floor


def _time_of(episode: Episode) -> _Time:
    scenario, events = episode.plan.scenario, episode.events
    time = _calm_time(scenario.ticks, scenario.tick)
    if not len(outages := events.compress(events["kind"] == OUTAGE)):
        return time
    down = np.zeros((len(episode.plan.zones), scenario.ticks))
    for outage in outages:
        down[outage["zone"], outage["tick"] : outage["until"]] = 1
    return time._replace(zones_down=down.sum(axis=0))


@lru_cache(8)
def _calm_time(ticks: int, seconds: int) -> _Time:
    hour = np.arange(ticks) * seconds // 3600
    edges = hour.searchsorted(np.arange(hour[-1] + 2))
    return _Time(np.arange(ticks), hour, edges, np.zeros(ticks), seconds / 3600)


def _add_group(
    floor: Floor, group: Group, price: Reals, running: Reals, minimums: list[Minimum], time: _Time
) -> None:
    """In USD an hour, from (hosts, hours) prices and (members, ticks) replicas."""
    price, listed = price[:, : len(time.edges) - 1], len(group.until)
    for until in set(group.until.tolist()) - {0}:
        bill = (group.until == until) @ price[:listed]
        floor.staying_nodes[:until] += bill[time.hour[:until]]

    least = np.zeros(len(time.hour))
    for parts, nodes, until in minimums:
        if (own := parts[group.pool]).any():
            more = nodes - np.count_nonzero(group.until[own[:listed]])
            least[:until] = np.maximum(least, more * price[own].min(axis=0)[time.hour])[:until]
    if len(running):
        anywhere, balanced, holds = _least_for_pods(group, price, running, time)
        least = np.maximum(least, anywhere)
        if group.emptying.any():
            # Waste counts only in hours whose bound rests on the worth that it is measured by.
            counts = np.logical_and.reduceat(balanced >= least, time.edges[:-1])
            waste = (price[:listed] - holds) * counts * (group.until == 0)[:, None]
            floor.moving[:] += _moving(waste, group.emptying, time)
        floor.balance[:] += np.maximum(balanced - least, 0)
    floor.pods[:] += least


def _least_for_pods(
    group: Group, price: Reals, running: Reals, time: _Time
) -> tuple[Reals, Reals, Reals]:
    """(ticks,) in any zone and with imbalance, and the (listed, hours) worth that nodes hold."""
    # Any yardstick gives a true bound, so each hour's are picked roughly: at the opening prices.
    starts, hours = time.edges[:-1], len(time.edges) - 1
    peaks = np.maximum.reduceat(running, starts, axis=1)
    size, room = yardsticks(group, peaks.max(axis=1))
    rough, all_day = np.zeros((2, size.shape[1], hours)), np.array([0, hours])
    worth, holds = appraise(group, price[:, :1], size, room)
    add_up(group, worth, holds, all_day, peaks, starts, time.zones_down[starts], rough)
    best = rough.argmax(axis=1).ravel()  # for each hour in any zone, and then with imbalance

    size, room, sums = size.take(best, 1), room.take(best, 1), np.zeros((2, 2, len(time.hour)))
    worth, holds = appraise(group, np.concatenate([price, price], axis=1), size, room)
    add_up(group, worth, holds, time.edges, running, time.ticks, time.zones_down, sums)
    return sums[0, 0], sums[1, 1], holds[:, hours:]


def _moving(waste: Reals, emptying: Reals, time: _Time) -> Reals:
    """(ticks,). At any time, each node has cost its (listed, hours) waste or its evictions."""
    hours = np.diff(time.edges) * time.tick_hours
    wasted = (np.maximum(waste, 0) * hours).cumsum(axis=1)
    so_far = np.minimum(wasted, emptying[:, None]).sum(axis=0)
    return np.asarray((np.diff(so_far, prepend=0) / hours)[time.hour])
