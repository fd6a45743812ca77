"""A lower bound on an episode's total up to each tick, whatever the policy.

Give each pod any worth such that no node for sale can hold more than it costs. Then a fleet costs
at least what its pods are worth, and each wanted replica costs at least the lesser of its worth and
its waiting. A node that must stay is billed in full, less the worth of what it could hold. Any
other listed node wastes that difference until it goes, and its going takes evictions.

Each group of workloads that shares no node with the others takes, in each hour, the best of several
such valuations. A pool's minimum size is a bound too.
"""

from typing import NamedTuple

import numpy as np

from zonewise.envs.core.state.codes import NONE, OFF, OUTAGE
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
    hour: Integers  # (ticks,)
    starts: Integers  # (hours,) the first tick of each
    zones_down: Reals  # (ticks,)
    tick_hours: float


def floor_parts(episode: Episode) -> Floor:
    scenario, workloads = episode.plan.scenario, episode.plan.state.workloads
    (groups, minimums), time = capacity_of(episode), _time_of(episode)
    wanted = episode.wanted.T.astype(float, order="C")  # NumPy is quicker along the long axis
    running = np.minimum(wanted, most_running(episode, groups)[:, None])

    parts = np.zeros((len(Floor._fields), scenario.ticks))
    floor, waiting = Floor(*parts), workloads["waiting_price"]
    on_fargate = (workloads["fargate_pool"] != NONE) * np.minimum(
        workloads["fargate_price"], waiting
    )
    floor.pods[:], floor.never_running[:] = on_fargate @ running, waiting @ (wanted - running)
    # Without hints, only one request in `live zones` stays in its zone.
    crossing = 1 - 1 / np.maximum(len(episode.plan.zones) - time.zones_down, 1)
    gb = (workloads["routing"] == OFF) * workloads["gb_per_hour"]
    floor.traffic[:] = gb * scenario.objective.cross_zone_gb @ wanted * crossing
    for group in groups:
        _add_group(floor, group, prices(episode, group), running[group.members], minimums, time)
    parts *= time.tick_hours * (1 - 1e-9)  # or rounding lifts it over a total that equals it
    return floor


def _time_of(episode: Episode) -> _Time:
    scenario, events = episode.plan.scenario, episode.events
    hour = np.arange(0, scenario.ticks * scenario.tick, scenario.tick) // 3600
    down = np.zeros((len(episode.plan.zones), scenario.ticks))
    for outage in events.compress(events["kind"] == OUTAGE):
        down[outage["zone"], outage["tick"] : outage["until"]] = 1
    starts = hour.searchsorted(np.arange(hour[-1] + 1))
    return _Time(hour, starts, down.sum(axis=0), scenario.tick / 3600)


def _add_group(
    floor: Floor, group: Group, price: Reals, running: Reals, minimums: list[Minimum], time: _Time
) -> None:
    """In USD an hour, from (hosts, hours) prices and (members, ticks) replicas."""
    price, listed = price[:, : len(time.starts)], len(group.until)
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
            counts = np.logical_and.reduceat(balanced >= least, time.starts)
            waste = (price[:listed] - holds) * counts * (group.until == 0)[:, None]
            floor.moving[:] += _moving(waste, group.emptying, time)
        floor.balance[:] += np.maximum(balanced - least, 0)
    floor.pods[:] += least


def _least_for_pods(
    group: Group, price: Reals, running: Reals, time: _Time
) -> tuple[Reals, Reals, Reals]:
    """(ticks,) in any zone and with imbalance, and the (listed, hours) worth that nodes hold."""
    staying = group.until.nonzero()[0]
    pools = np.arange(group.pool.max() + 1 if len(staying) else 0)
    may_go = (pools[:, None] == group.pool[staying]) @ group.usable[:, staying].T

    def costs(columns: Integers, ticks: Integers, replicas: Reals) -> Reals:
        least = np.empty((2, *columns.shape))
        add_up(group, worth, holds, may_go, replicas, ticks, time.zones_down, columns, least)
        return least

    # Any yardstick gives a true bound, so each hour's is picked roughly: at the opening prices.
    peaks = np.maximum.reduceat(running, time.starts, axis=1)
    size, room = yardsticks(group, peaks.max(axis=1))
    worth, holds = appraise(group, price[:, :1], size, room)
    every = np.arange(len(worth))[None].repeat(len(time.starts), axis=0)
    best = costs(every, time.starts, peaks).argmax(axis=2).T.ravel()  # two for each hour

    size, room = size.take(best, axis=1), room.take(best, axis=1)
    worth, holds = appraise(group, price.repeat(2, axis=1), size, room)
    columns = np.arange(len(best)).reshape(-1, 2).take(time.hour, axis=0)
    anywhere, balanced = costs(columns, np.arange(len(time.hour)), running)
    return anywhere[:, 0], balanced[:, 1], holds[:, 1::2]


def _moving(waste: Reals, emptying: Reals, time: _Time) -> Reals:
    """(ticks,). At any time, each node has cost its (listed, hours) waste or its evictions."""
    hours = np.bincount(time.hour) * time.tick_hours
    so_far = np.minimum((np.maximum(waste, 0) * hours).cumsum(axis=1), emptying[:, None]).sum(
        axis=0
    )
    so_far[1:] -= so_far[:-1].copy()
    return np.asarray((so_far / hours)[time.hour])
