"""What pods are worth: so little that no node for sale holds more than it costs.

A yardstick gives each pod a size and each host a room that its pods' sizes cannot add up beyond.
A unit of size is then worth, in each zone, the least that a unit of room costs there. A column is
one yardstick at one hour's prices.
"""

import math
from functools import cache

import numpy as np

from zonewise.envs.core.compiler.jit import entry_point, small_rule
from zonewise.envs.core.state.arrays import Table
from zonewise.envs.core.state.records import REAL, record
from zonewise.envs.scenario.quantities import GIB
from zonewise.envs.scoring.capacity import ROOM, Flags, Group, Integers, Reals

# (blends, 3): the relative prices of a millicore, a byte and a pod slot.
BLENDS = np.array(
    [
        *((1, gib, 0) for gib in np.geomspace(1 / 64, 2, 22)),
        *((1, gib, slot) for gib in (0, 1 / 8) for slot in (0.2, 1)),
    ]
) / (1000, GIB, 1)
COUNTED_WHOLE = 3  # workloads of a group: those that need the most nodes by themselves

# Of one pod, in USD an hour. Replicas that crowd into the cheap zones pay for imbalance instead, so
# each costs `level`, less a `rebate` for each replica of a zone's even share.
WORTH = record(cheapest=REAL, dearest=REAL, level=REAL, rebate=REAL)


def yardsticks(group: Group, peak: Reals) -> tuple[Reals, Reals]:
    """The (members, yardsticks) sizes and (hosts, yardsticks) rooms, for `peak` replicas at most.

    They are each resource alone, the whole pods of a few workloads, and the blends.
    """
    weights = _weights(group.room.shape[1] + COUNTED_WHOLE)
    size, room = (np.zeros((count, len(weights))) for count in group.usable.shape)
    _measure(group, peak, np.minimum(np.maximum(peak, 1), group.on_a_node), size, room)
    return size @ weights, room @ weights


@cache
def _weights(plain: int) -> Reals:
    """(plain yardsticks, all yardsticks)."""
    return np.hstack([np.eye(plain), np.eye(plain, len(ROOM)) @ BLENDS.T])


@entry_point
def _measure(group: Group, peak: Reals, most: Reals, size: Reals, room: Reals) -> None:
    """Fill in the plain yardsticks, where a node holds no more than `most` of each workload."""
    (members, hosts), resources = group.usable.shape, group.room.shape[1]
    for r in range(resources):
        grain = 0  # whole pods use room only in multiples of what divides all their requests
        for w in range(members):
            size[w, r], grain = group.asked[w, r], math.gcd(grain, int(group.asked[w, r]))
            for host in range(hosts):
                room[host, r] += group.usable[w, host] * most[w] * size[w, r]
        for host in range(hosts if grain else 0):
            room[host, r] = min(room[host, r], np.floor(group.room[host, r] / grain) * grain)

    for i in range(resources, resources + min(members, COUNTED_WHOLE)):
        w = _needs_most_nodes(group, peak, size)
        size[w, i] = 1
        for host in range(hosts):
            room[host, i] = group.usable[w, host] * most[w]
            for r in range(resources):
                if size[w, r] > 0:
                    room[host, i] = min(room[host, i], np.floor(room[host, r] / size[w, r]))


@small_rule
def _needs_most_nodes(group: Group, peak: Reals, size: Reals) -> int:
    """Of the workloads that are not yet counted whole."""
    best, most_nodes = 0, -1.0
    for r in range(group.room.shape[1]):
        largest = 1.0
        for host in range(len(group.room)):
            largest = max(largest, group.room[host, r])
        for w in range(len(size)):
            nodes = peak[w] * max(size[w, r] / largest, 1 / group.on_a_node[w])
            if nodes > most_nodes and not size[w, -COUNTED_WHOLE:].any():
                best, most_nodes = w, nodes
    return best


def appraise(group: Group, price: Reals, size: Reals, room: Reals) -> tuple[Table, Reals]:
    """Each (columns, members) pod's WORTH, and the most that each (listed, columns) node holds."""
    columns, listed = size.shape[1], len(group.until)
    worth, holds = np.empty((columns, len(size)), WORTH), np.zeros((listed, columns))
    unit = np.empty((group.zone.max() + 1, columns))
    _appraise(group, price / (room + 1e-9), size, unit, worth, holds)
    return worth, holds * room[:listed]


@entry_point
def _appraise(
    group: Group, unit_price: Reals, size: Reals, unit: Reals, worth: Table, holds: Reals
) -> None:
    zones, columns = unit.shape
    for w in range(len(size)):
        if w == 0 or _differ(group.usable[w], group.usable[w - 1]):
            _price_zones(group, w, unit_price, unit)
        for i in range(columns):
            cheapest, dearest, total = np.inf, 0.0, 0.0
            for z in range(zones):
                here = unit[z, i] * size[w, i]
                cheapest, dearest, total = min(cheapest, here), max(dearest, here), total + here
            pod, waiting = worth[i, w], group.waiting_price[w]
            pod.cheapest, pod.dearest = min(cheapest, waiting), min(dearest, waiting)
            # Tolls make all zones as dear. A policy could pay for a surplus instead, or raise the
            # even share by a rollout's extra pod, so together they may come to no more than either.
            tolls = max(zones * dearest - total, 1e-18)
            pod.rebate = min(tolls, group.surplus_price[w], pod.cheapest)
            pod.level = min(cheapest + (dearest - cheapest) * pod.rebate / tolls, waiting)
        for n in range(len(holds)):
            z = group.zone[n]
            for i in range(columns if group.usable[w, n] else 0):
                holds[n, i] = max(holds[n, i], unit[z, i] * (size[w, i] > 0))


@small_rule
def _differ(first: Flags, second: Flags) -> bool:
    differences = 0
    for i in range(len(first)):
        differences += first[i] != second[i]
    return differences > 0


@small_rule
def _price_zones(group: Group, w: int, unit_price: Reals, unit: Reals) -> None:
    """A zone with nothing for sale counts as the dearest. With nothing anywhere, room is free."""
    zones, columns = unit.shape
    unit.fill(np.inf)
    for host in range(len(unit_price)):
        z = group.zone[host]
        for i in range(columns if group.usable[w, host] and group.for_sale[host] else 0):
            unit[z, i] = min(unit[z, i], unit_price[host, i])
    for i in range(columns):
        dearest = 0.0
        for z in range(zones):
            dearest = max(dearest, unit[z, i] if unit[z, i] < np.inf else 0.0)
        for z in range(zones):
            unit[z, i] = min(unit[z, i], dearest)


@entry_point
def add_up(
    group: Group,
    worth: Table,  # (rows x spans, members)
    holds: Reals,  # (listed, rows x spans)
    edges: Integers,  # (spans + 1,) the moments between which a column holds
    running: Reals,  # (members, moments)
    ticks: Integers,  # (moments,)
    zones_down: Reals,  # (moments,)
    sums: Reals,  # (2, rows, moments), from zero
) -> None:
    """What the pods cost beyond the staying nodes: in any zone, and with their imbalance."""
    for i in range(len(worth)):
        row, span = divmod(i, len(edges) - 1)
        during = slice(edges[span], edges[span + 1])
        anywhere, balanced, down = sums[0, row][during], sums[1, row][during], zones_down[during]
        for w in range(len(running)):
            cheapest, level, rebate = worth[i, w].cheapest, worth[i, w].level, worth[i, w].rebate
            replicas, zones = running[w][during], group.zones[w]
            for t in range(len(replicas)):
                even = np.ceil(replicas[t] / max(zones - down[t], 1.0))
                anywhere[t] += replicas[t] * cheapest
                balanced[t] += max(replicas[t] * cheapest, replicas[t] * level - even * rebate)
        # A pool's staying nodes hold no more than their room, nor than the pods that may go there.
        for p in range(len(group.may_go)):
            for t in range(during.start, during.stop):
                room = pods = 0.0
                for n in range(len(holds)):
                    room += holds[n, i] * ((group.pool[n] == p) & (ticks[t] < group.until[n]))
                for w in range(len(running)):
                    pods += group.may_go[p, w] * running[w, t] * worth[i, w].dearest
                sums[0, row, t] -= min(room, pods)
                sums[1, row, t] -= min(room, pods)
