"""The instance types that a cluster is simulated with: those that a launch could want.

A step's time and memory grow with the number of types, and most of a large catalogue is of no use
to one cluster. A type is outdone by another that costs no more, and takes every set of the
cluster's pods that it would. It is left out if it is well outdone in every pool, zone and
capacity type. So the cheapest node for any set of pods always remains, at any price that is known.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.building.allocatable import allocatable, other_resources
from zonewise.envs.building.eligibility import Eligibility
from zonewise.envs.building.resources import requested
from zonewise.envs.building.shortlist import Offer, shortlist
from zonewise.envs.core.state.codes import ELIGIBLE
from zonewise.envs.scenario.catalogue import is_burstable, match_types, type_labels
from zonewise.envs.scenario.infrastructure import InstanceType, NodePool
from zonewise.envs.scenario.schema import Scenario
from zonewise.envs.scenario.workloads import HOSTNAME_KEY, ZONE_KEY, Workload
from zonewise.envs.traces.matching import match_spot_prices
from zonewise.envs.traces.series import SpotTrace

Reals = NDArray[np.float64]
Flags = NDArray[np.bool_]

FEW = 48  # types, which are all simulated
# A type stays if its price is within this many times that of the cheapest one that outdoes it,
# since spot prices that each episode draws differ by about as much.
MARGIN = 1.12
KNOWN_PRICE = 2  # where prices are known, so many of those stay: one is for a stock-out
SPOT_TO_SPOT = 15  # cheaper types that Karpenter wants before it swaps one spot node for another
SURGE = 2  # times a workload's peak, for rollouts and overlapping jobs


def simulated_types(
    scenario: Scenario, spot_prices: SpotTrace | None = None, shortlisted: bool = False
) -> list[InstanceType]:
    """Of `scenario.types_in_use()`, in the same order. Those of listed nodes always remain.

    Training takes them `shortlisted`, to about `FEW`, and may then lack the very cheapest node.
    """
    types = scenario.types_in_use()
    if len(types) <= FEW or scenario.every_type or scenario.version == 1:
        return types
    names = [kind.name for kind in types]
    running = {node.instance_type for node in scenario.nodes}
    running.update(each.instance_type for each in scenario.market.reservations)
    listed = np.array([name in running for name in names])
    kept, offers = listed.copy(), list[Offer]()
    spot = _known_spot_prices(scenario, types, spot_prices)
    for pool in scenario.node_pools:
        if not (pool.static or pool.fargate):
            offered = np.flatnonzero(_matching(pool.instance_types, names))
            own = [types[t] for t in offered]
            covers = _covers(scenario, pool, own)
            for price, drawn, fewest in _prices(scenario, pool, own, spot[:, offered]):
                rank = price.argsort(kind="stable").argsort()
                outdone_by = (covers & ~_at_least(rank, rank)).sum(axis=0, dtype=np.int16)
                by_far = (covers & ~_at_least(MARGIN * price, price)).any(axis=0)
                wanted = (outdone_by < fewest) | (~by_far & (drawn | (outdone_by < KNOWN_PRICE)))
                kept[offered] |= np.isfinite(price) & wanted
                offers.append(Offer(offered, price, covers))
    if shortlisted and kept.sum() > FEW:
        kept = shortlist(offers, kept, listed, FEW)
    return [kind for kind, keep in zip(types, kept, strict=True) if keep] or types[:1]


def _at_least(has: NDArray[Any], needs: NDArray[Any]) -> Flags:
    """(types, types): `has[:, None] >= needs`. Ranks are narrow, and so far quicker to compare."""
    has_rank, needed_rank = np.sort(has).searchsorted([has, needs]).astype(np.int16)
    return np.asarray(has_rank[:, None] >= needed_rank)


def _matching(patterns: Sequence[str], names: Sequence[str]) -> Flags:
    matched = match_types(patterns, dict.fromkeys(names))
    return np.array([name in matched for name in names])


def _known_spot_prices(
    scenario: Scenario, types: Sequence[InstanceType], trace: SpotTrace | None
) -> Reals:
    """(zones, types) USD an hour, and NaN where each episode draws its own."""
    zones, stated = scenario.zones, scenario.market.spot_prices
    known = np.full((len(zones), len(types)), np.nan)
    for t, kind in enumerate(types):
        if kind.name in stated:
            known[:, t] = [stated[kind.name].get(zone, np.nan) for zone in zones]
    if trace:
        recorded = match_spot_prices(trace, zones, types).price.mean(axis=0)
        known = np.where(np.isnan(recorded), known, recorded)
    return known


def _prices(
    scenario: Scenario, pool: NodePool, types: Sequence[InstanceType], known_spot: Reals
) -> Iterator[tuple[Reals, bool, int]]:
    """Each price list, infinite for a type that is not on offer.

    With it: whether it is mostly drawn by each episode, and the fewest choices that must remain.
    """
    market, names = scenario.market, [kind.name for kind in types]
    listed, has_spot = np.array([(kind.price, kind.spot) for kind in types]).T
    usable = {subnet.zone for subnet in scenario.subnets_of(pool)}
    lists = {}  # zones are mostly alike
    for zone, known in zip(scenario.zones, known_spot, strict=True):
        absent = _matching(market.not_offered.get(zone, ()), names)
        if zone in usable and "on-demand" in pool.capacity_types:
            price = np.where(absent, np.inf, listed)
            lists[price.tobytes()] = price, False, 1
        if zone in usable and "spot" in pool.capacity_types:
            drawn = np.isnan(known)
            median = listed * market.spot_ratio * market.zone_price_factors.get(zone, 1)
            price = np.where(absent | (has_spot == 0), np.inf, np.where(drawn, median, known))
            fewest = SPOT_TO_SPOT if scenario.scale_down.spot_to_spot else 1
            lists[price.tobytes() + b"spot"] = price, bool(drawn.mean() > 0.5), fewest
    yield from lists.values()


def _covers(scenario: Scenario, pool: NodePool, types: Sequence[InstanceType]) -> Flags:
    """(types, types): whether a node of the first takes every set of pods that the second would."""
    eligibility = Eligibility([pool], scenario.zones, types)
    prefixes = scenario.cni.prefix_delegation
    room = np.array([allocatable(t, prefixes, pool.max_pods, pool.kubelet) for t in types], float)
    for daemon in scenario.daemon_sets:
        runs = (eligibility.of(daemon) == ELIGIBLE).any(axis=(0, 1, 3))
        room -= np.outer(runs, (daemon.requests.cpu, daemon.requests.memory, 1))
    room = np.maximum(room, 0)

    # Workloads with the same rules share one answer.
    answers = list(map(eligibility.of, scenario.workloads))
    distinct = {id(answer): answer for answer in answers}
    may_run = {key: (answer[0] == ELIGIBLE).swapaxes(0, 1) for key, answer in distinct.items()}
    here = {key for key, where in may_run.items() if where.any()}
    workloads = list(compress(scenario.workloads, (id(answer) in here for answer in answers)))
    asked = np.array([(w.requests.cpu, w.requests.memory, 1) for w in workloads], float)
    replicas = np.array([_most_pods(w) for w in workloads])
    usable = _usable_room(room, asked.reshape(-1, 3), replicas)

    welcome = np.zeros((len(types), 1), bool)  # (types, rules x zones x capacity types)
    welcome = np.hstack([welcome, *(may_run[key].reshape(len(types), -1) for key in here)])
    usable *= welcome.any(axis=1, keepdims=True)
    kinds, kind_of = np.unique(np.packbits(welcome, axis=1), axis=0, return_inverse=True)
    takes_as_many = np.count_nonzero(kinds[None] & ~kinds[:, None], axis=2) == 0
    covers: Flags = takes_as_many[:, kind_of.ravel()][kind_of.ravel()]
    for has, needs in zip(room.T, usable.T, strict=True):
        covers &= _at_least(has, needs)
    for name in requested(workloads):
        has = _amounts(name, pool, types)
        covers &= _at_least(has, has)
    for counted, allowed in _under_limits(pool, types, workloads, room[:, 2]):
        covers &= _at_least(-counted, -allowed)
    burstable = np.array([is_burstable(t.name) for t in types])
    covers[burstable] &= burstable  # not every policy takes one
    for marks in _distinctions(scenario, types):
        covers &= np.equal.outer(marks, marks)
    return covers


def _amounts(resource: str, pool: NodePool, types: Sequence[InstanceType]) -> NDArray[np.int64]:
    """(types,) of a device or disk."""
    return np.array([other_resources(kind, pool).get(resource, 0) for kind in types])


def _under_limits(
    pool: NodePool, types: Sequence[InstanceType], workloads: Sequence[Workload], slots: Reals
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """For each of the pool's limits, what each type counts, and the most that its stand-in may."""
    cpu = np.array([kind.cpu for kind in types])
    spare = pool.limits.cpu - sum(w.peak_replicas * w.requests.cpu for w in workloads)
    yield cpu, np.maximum(cpu, spare)
    usual = {"memory": np.array([kind.memory for kind in types]), "pods": slots}
    for name in pool.limits.others:
        counted = usual[name] if name in usual else _amounts(name, pool, types)
        yield counted, counted


def _most_pods(workload: Workload) -> int:
    return SURGE * workload.peak_replicas + 1


def _usable_room(room: Reals, asked: Reals, replicas: NDArray[np.int64]) -> Reals:
    """(types, resources): the most that pods could use of each, before another runs out.

    Any blend of the other two is one budget. Spending it on the pods that are richest in the
    resource first, and on part of the last, gives a bound.
    """
    usable, totals = room.copy(), asked * replicas[:, None]
    scale = 1 / np.maximum(totals.sum(axis=0), 1)
    for wanted, (first, second) in enumerate(((1, 2), (0, 2), (0, 1))):
        for share in (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1):
            blend = np.zeros(3)
            blend[[first, second]] = share * scale[first], (1 - share) * scale[second]
            spent, gained = totals @ blend + 1e-15, totals[:, wanted]
            order = np.argsort(-gained / spent)
            cost, gain = (np.append(0, each[order].cumsum()) for each in (spent, gained))
            usable[:, wanted] = np.minimum(usable[:, wanted], np.interp(room @ blend, cost, gain))
    return usable


def _distinctions(scenario: Scenario, types: Sequence[InstanceType]) -> Iterator[NDArray[np.intp]]:
    """Each (types,): what else tells types apart, so that one cannot stand in for another."""
    names, groups = [kind.name for kind in types], scenario.cluster_autoscaler
    patterns = {groups.instance_types, *((pattern,) for pattern in groups.priorities)}
    patterns.update(event.instance_types for event in scenario.market.events)
    yield from (_matching(each, names).astype(np.intp) for each in patterns - {("*",)})
    spread = {c.topology_key for w in scenario.workloads for c in w.topology_spread_constraints}
    for w in scenario.workloads:
        spread.update(
            w.anti_affinity, (t.topology_key for t in w.pod_affinity + w.pod_anti_affinity)
        )
    for key in spread - {ZONE_KEY, HOSTNAME_KEY}:
        yield np.unique([type_labels(t).get(key, "") for t in types], return_inverse=True)[1]
