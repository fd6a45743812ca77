"""What keeps nodes: the rules that hold listed ones, their evictions, and a pool's minimum."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.core.state.arrays import Table
from zonewise.envs.core.state.codes import (
    BUDGET,
    CORDONED,
    EMPTY,
    NEVER,
    OUTAGE,
    READY,
    RECLAIM,
    ROLLOUT,
    UNDERUTILIZED,
)
from zonewise.envs.world.episode import Episode

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Minimum(NamedTuple):
    """The size that a real pool keeps."""

    parts: Flags  # (pools,)
    nodes: int
    until: int  # the first tick in which it may have fewer


def stays_until(episode: Episode, slots: Integers) -> Integers:
    """(slots,) the first tick in which each may be gone. It is 0 unless something holds it."""
    state, events = episode.plan.state, episode.events
    nodes = state.nodes.take(slots)
    pools = state.pools.take(nodes["pool"])
    closed = (state.pools["budget_nodes"] == 0) | (state.pools["budget_share"] == 0)
    scheduled = events.compress(events["kind"] == BUDGET)
    closed[scheduled["target"], scheduled["zone"]] = False
    closed = closed[nodes["pool"]] & pools["karpenter_rule"][:, None]  # (slots, reasons)

    marked = state.sets["held"][slots // 64] >> slots % 64 & 1 == 1
    stays = marked | pools["static"] | (pools["grace"] == NEVER) | (nodes["phase"] == CORDONED)
    stays |= closed[:, EMPTY] & closed[:, UNDERUTILIZED]

    workloads, hosts = np.nonzero(state.placed["count"][:, slots])
    pods, pools = state.workloads.take(workloads), pools.take(hosts)
    holds = pools["only_empty"] | closed[hosts, UNDERUTILIZED] | pods["do_not_disrupt"]
    holds |= (pods["group_hold"] == NEVER) & ~pools["karpenter_rule"]
    if holds.any():
        stays[hosts[holds & _never_leave(episode)[workloads]]] = True
    return np.where(stays, _lost_at(episode, nodes) if stays.any() else 0, 0)


def emptying_cost(episode: Episode, counts: NDArray[np.int16]) -> NDArray[np.float64]:
    """(nodes,) USD to evict those of their (workloads, nodes) pods that never leave otherwise."""
    workloads = episode.plan.state.workloads
    eviction = workloads["waiting_price"] * workloads["disruption_hours"]
    return np.asarray(eviction * _never_leave(episode) @ counts)


def minimums_of(episode: Episode, slots: Integers) -> tuple[list[Minimum], Flags]:
    """With them, (pools,) whether each may launch: a static one does to keep its minimum."""
    plan, state = episode.plan, episode.plan.state
    minimums, launches = list[Minimum](), ~state.pools["static"]
    if not state.settings["min_nodes"]:
        return minimums, launches
    nodes = state.nodes[slots]
    lost, wholes = _lost_at(episode, nodes), [each.part_of or each.name for each in plan.pools]
    for whole, least in dict(zip(wholes, state.pools["min_nodes"].tolist(), strict=True)).items():
        if least:
            parts = np.array([each == whole for each in wholes])
            own = parts[nodes["pool"]]
            until = int(lost[own].min()) if own.sum() >= least else 0
            if launches[parts].any():
                minimums.append(Minimum(parts, least, min(until, _first_fault(episode, parts))))
            launches |= parts & (until < plan.scenario.ticks)
    return minimums, launches


def _first_fault(episode: Episode, parts: Flags) -> int:
    """The first tick in which a node that these pools launch might be lost."""
    state = episode.plan.state
    if (state.pools["lifetime"][parts] < episode.plan.scenario.ticks).any():
        return 0
    allowed = state.templates["allowed"].reshape(len(parts), *state.offerings.shape)[parts]
    return int(_first_losses(episode)[allowed.any(axis=0)].min(initial=NEVER))


def _lost_at(episode: Episode, nodes: Table) -> Integers:
    """(nodes,) the first tick in which each may expire, be reclaimed or go down with its zone."""
    state, first = episode.plan.state, _first_losses(episode)
    lifetime = state.pools["lifetime"][nodes["pool"]]
    booting = nodes["phase"] < READY  # and so due to be Ready, not to go
    due = np.where(booting, np.where(lifetime == NEVER, NEVER, 0), nodes["due"])
    return np.asarray(
        np.minimum(first[state.subnets["zone"][nodes["subnet"]], nodes["option"]], due)
    )


def _first_losses(episode: Episode) -> Integers:
    """(zones, options) the tick of each offering's first reclaim or outage."""
    first, events = np.full(episode.plan.state.offerings.shape, NEVER), episode.events
    reclaims, outages = (events.compress(events["kind"] == kind) for kind in (RECLAIM, OUTAGE))
    np.minimum.at(first, (reclaims["zone"], reclaims["target"]), reclaims["tick"])
    np.minimum.at(first, outages["zone"], outages["tick"][:, None])
    return first


def _never_leave(episode: Episode) -> Flags:
    """(workloads,) whether only an eviction can take one of its listed pods off its node."""
    state, events = episode.plan.state, episode.events
    wanted, priority = episode.wanted, state.workloads["priority"]
    steady = wanted[0] >= state.placed["count"].sum(axis=1)
    steady[np.flatnonzero(wanted[1:] < wanted[:-1]) % len(steady)] = False
    steady[events["target"][(events["kind"] == ROLLOUT) & (events["tick"] < NEVER)]] = False
    preemptors = priority[state.workloads["preempts"]]
    return np.asarray(steady & (priority >= preemptors.max() if len(preemptors) else True))
