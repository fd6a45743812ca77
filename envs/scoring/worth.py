"""What pods are worth: so little that no node for sale holds more than it costs.

A yardstick gives each pod a size and each host a room that its pods' sizes cannot add up beyond.
A unit of size is then worth, in each zone, the least that a unit of room costs there. A column is
one yardstick at one hour's prices.
"""

import numpy as np

from zonewise.envs.core.compiler.jit import entry_point, small_rule
from zonewise.envs.core.state.arrays import Table
from zonewise.envs.core.state.records import REAL, record
from zonewise.envs.scenario.quantities import GIB
from zonewise.envs.scoring.capacity import ROOM, Flags, Group, Integers, Reals

# (3, blends): the relative prices of a millicore, a byte and a pod slot. The best of them is within
# about a percent of the linear programme over fractional nodes.
BLENDS = np.transpose(
    [
        *((1, gib, 0) for gib in np.geomspace(1 / 64, 2, 29)),
        *((1, gib, slot) for gib in (0, 1 / 8) for slot in (0.2, 1)),
    ]
) / [[1000], [GIB], [1]]
COUNTED_WHOLE = 3  # workloads of a group: those that need the most nodes by themselves

# Of one pod, in USD an hour. Replicas that crowd into the cheap zones pay for imbalance instead, so
# each costs `level`, less a `rebate` for each replica of a zone's even share.
WORTH = record(cheapest=REAL, dearest=REAL, level=REAL, rebate=REAL)


def yardsticks(group: Group, peak: Reals) -> tuple[Reals, Reals]:
    """The (members, yardsticks) sizes and (hosts, yardsticks) rooms, for `peak` replicas at most.

    They are each resource alone, the blends, and the whole pods of a few workloads.
    """
    asked, most = group.asked, np.minimum(np.maximum(peak, 1), group.on_a_node)
    # Whole pods use room only in multiples of what divides all their requests.
    grain = np.maximum(np.gcd.reduce(asked.astype(np.int64)), 1)
    room = np.minimum(
        np.floor(group.room / grain) * grain, group.usable.T @ (most[:, None] * asked)
    )

    by_resource = np.ascontiguousarray(group.room.T)
    share = np.maximum(
        (asked / by_resource.max(axis=1, initial=1)).max(axis=1), 1 / group.on_a_node
    )
    whole = (-share * peak).argsort()[:COUNTED_WHOLE]
    fitting = ((by_resource + 0.5) / np.maximum(asked[whole, :, None], 1e-9)).min(axis=1)
    fitting = np.minimum(np.floor(fitting), most[whole, None]) * group.usable[whole]
    is_whole = np.arange(len(asked))[:, None] == whole
    return (
        np.concatenate([asked, asked[:, : len(ROOM)] @ BLENDS, is_whole], axis=1),
        np.concatenate([room, room[:, : len(ROOM)] @ BLENDS, fitting.T], axis=1),
    )


def appraise(group: Group, price: Reals, size: Reals, room: Reals) -> tuple[Table, Reals]:
    """Each (columns, members) pod's WORTH, and the most that each (listed, columns) node holds."""
    columns, listed = size.shape[1], len(group.until)
    worth, holds = np.empty((columns, len(size)), WORTH), np.zeros((listed, columns))
    unit = np.empty((group.zone.max() + 1, columns))
    _appraise(group, price / np.maximum(room, 1e-9), size, unit, worth, holds)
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
    worth: Table,  # (columns, members)
    holds: Reals,  # (listed, columns)
    may_go: Flags,  # (pools, members) onto the nodes that stay
    running: Reals,  # (members, moments)
    ticks: Integers,  # (moments,)
    zones_down: Reals,  # (ticks,)
    columns: Integers,  # (moments, choices)
    least: Reals,  # (2, moments, choices), to be filled
) -> None:
    """What the pods cost beyond the staying nodes: in any zone, and with their imbalance."""
    for moment in range(len(ticks)):
        tick = ticks[moment]
        for choice in range(columns.shape[1]):
            i, anywhere, balanced, held = columns[moment, choice], 0.0, 0.0, 0.0
            for w in range(len(running)):
                pod, replicas = worth[i, w], running[w, moment]
                even = np.ceil(replicas / max(group.zones[w] - zones_down[tick], 1.0))
                anywhere += replicas * pod.cheapest
                balanced += max(replicas * pod.cheapest, replicas * pod.level - even * pod.rebate)
            for p in range(len(may_go)):
                room = pods = 0.0
                for n in range(len(holds)):
                    room += holds[n, i] * ((group.pool[n] == p) & (tick < group.until[n]))
                for w in range(len(running)):
                    pods += may_go[p, w] * running[w, moment] * worth[i, w].dearest
                held += min(room, pods)
            least[0, moment, choice], least[1, moment, choice] = anywhere - held, balanced - held
