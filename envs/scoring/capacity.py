"""The room that pods could have in an episode: on the listed nodes, and on those for sale."""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.building import resources
from zonewise.envs.building.blueprint import Blueprint
from zonewise.envs.core.state.codes import CORDONED, ELIGIBLE, FREE, NEVER, NONE, SPOT
from zonewise.envs.scoring.staying import Minimum, emptying_cost, minimums_of, stays_until
from zonewise.envs.world.episode import Episode

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]
Flags = NDArray[np.bool_]

ROOM = ("free_cpu", "free_memory", "free_slots")  # and then any GPUs, disk and so on


class Group(NamedTuple):
    """Workloads that share no node with the others, and their hosts. Money is in USD an hour.

    A host is a listed node or, after those, a template that a pool may launch.
    """

    # (members,)
    members: Integers
    asked: Reals  # (members, resources) by one pod
    on_a_node: Reals  # the most replicas, by anti-affinity
    waiting_price: Reals
    surplus_price: Reals  # of each replica beyond an even share of the zones
    zones: Reals  # over which that share is taken
    usable: Flags  # (members, hosts)
    may_go: Flags  # (pools, members) onto the nodes that stay, or no pools if none does
    # (hosts,)
    pool: Integers
    zone: Integers
    option: Integers
    room: Reals  # (hosts, resources) the most for pods
    for_sale: Flags  # a policy, or the episode's faults, decide whether there is such a node
    # (listed,)
    until: Integers  # the first tick in which it may be gone
    emptying: Reals  # USD, for the evictions that its going takes


_ALIKE: WeakKeyDictionary[Blueprint, list[Group]] = WeakKeyDictionary()


def capacity_of(episode: Episode) -> tuple[list[Group], list[Minimum]]:
    """Without listed nodes or minimums, all of a cluster's episodes have the same."""
    plan = episode.plan
    if plan.scenario.nodes or plan.state.settings["min_nodes"]:
        return _work_out(episode)
    if plan not in _ALIKE:
        _ALIKE[plan], _ = _work_out(episode)
    return _ALIKE[plan], []


def prices(episode: Episode, group: Group) -> Reals:
    """(hosts, hours) USD an hour."""
    state, (hours, zones, types) = episode.plan.state, episode.spot_price.shape
    price = state.offerings["price"][..., None].repeat(hours, axis=2)
    price[:zones, SPOT : 2 * types : 2] = episode.spot_price.transpose(1, 2, 0)
    return np.asarray(price[group.zone, group.option] + state.pools["node_cost"][group.pool, None])


def _work_out(episode: Episode) -> tuple[list[Group], list[Minimum]]:
    plan, state = episode.plan, episode.plan.state
    workloads, shape = state.workloads, (len(state.pools), *state.offerings.shape)
    slots = ((state.nodes["phase"] != FREE) & (state.nodes["fargate_workload"] == NONE)).nonzero()[
        0
    ]
    minimums, launches = minimums_of(episode, slots)
    at = (state.templates["allowed"].reshape(shape) & launches[:, None, None]).ravel().nonzero()[0]
    if len(slots):
        nodes = state.nodes[slots]
        places = nodes["pool"], state.subnets["zone"][nodes["subnet"]], nodes["option"]
        at = np.concatenate([np.ravel_multi_index(places, shape), at])
    pool, zone, option = map(np.ascontiguousarray, np.unravel_index(at, shape))
    asked, room = _requests(plan), np.empty((len(at), len(ROOM) + state.settings["resources"]))
    for r, name in enumerate(ROOM):
        room[:, r] = state.templates[name][at]
    for r, trait in enumerate(state.traits[: state.settings["resources"]], len(ROOM)):
        room[:, r] = trait[pool, option]
    usable, for_sale = state.eligible.take(at, axis=1) == ELIGIBLE, np.ones(len(at), bool)

    until, emptying, on_a_node = slots, np.zeros(0), np.ones(len(workloads))
    if listed := len(slots):
        counts = state.placed["count"][:, slots]
        room[:listed] = _listed_room(plan, slots, at[:listed], room[:listed], counts.T @ asked)
        usable[:, :listed] |= counts > 0  # a listed pod stays where it could not be put now
        until, emptying = stays_until(episode, slots), emptying_cost(episode, counts)
        for_sale[:listed] = until < plan.scenario.ticks
        on_a_node = np.maximum(on_a_node, counts.max(axis=1))
    for r in range(room.shape[1]):
        usable &= asked[:, r, None] <= room[:, r]
    on_a_node[~(workloads["host_anti_affinity"] | workloads["zone_anti_affinity"])] = np.inf

    staying = until.nonzero()[0]
    pools = np.arange(len(state.pools) if len(staying) else 0)
    may_go = (pools[:, None] == pool[staying]) @ usable[:, staying].T
    surplus_price = workloads["price"] * state.settings["imbalance_weight"]
    zones = state.replicas["allowed"].sum(axis=1, dtype=float)
    return [
        Group(
            members=members,
            asked=asked.take(members, axis=0),
            on_a_node=on_a_node[members],
            waiting_price=workloads["waiting_price"][members],
            surplus_price=surplus_price[members],
            zones=zones[members],
            usable=usable.take(members, axis=0).compress(hosts, axis=1),
            may_go=may_go.take(members, axis=1),
            pool=pool[hosts],
            zone=zone[hosts],
            option=option[hosts],
            room=room.compress(hosts, axis=0),
            for_sale=for_sale[hosts],
            until=until[hosts[:listed]],
            emptying=emptying[hosts[:listed]],
        )
        for members, hosts in _groups(pool, usable, minimums, len(state.pools))
    ], minimums


def _requests(plan: Blueprint) -> Reals:
    """(workloads, resources) of one pod."""
    workloads = plan.state.workloads
    asked = np.ones((len(workloads), len(ROOM) + plan.state.settings["resources"]))
    asked[:, 0], asked[:, 1] = workloads["cpu"], workloads["memory"]
    if plan.state.settings["resources"]:
        asked[:, len(ROOM) :] = resources.amounts_asked(plan, resources.requested(plan.workloads)).T
    return asked


def _listed_room(plan: Blueprint, slots: Integers, at: Integers, room: Reals, used: Reals) -> Reals:
    """A listed node may state another allocatable than its type's, or be filled beyond it."""
    state = plan.state
    for r, name in enumerate(("cpu", "memory", "max_pods")):
        room[:, r] += state.nodes[name][slots] - state.templates[name][at]
    room[:, len(ROOM) :] = -state.tallies["bound"][slots, : state.settings["resources"]]
    room[state.nodes["phase"][slots] == CORDONED] = 0
    return np.asarray(np.maximum(room, used))


def _groups(
    pool: Integers, usable: Flags, minimums: list[Minimum], pools: int
) -> Iterator[tuple[Integers, Flags]]:
    """The workloads and the hosts of each set of pools that workloads or a minimum link."""
    uses = np.array([(usable & (pool == p)).any(axis=1) for p in range(pools)])
    linked = uses @ uses.T
    for minimum in minimums:
        linked |= minimum.parts[:, None] & minimum.parts
    linked.flat[:: pools + 1] = True
    for _ in range((pools - 1).bit_length()):
        linked = linked @ linked
    for together in {row.tobytes(): row for row in linked}.values():
        if (hosts := together[pool]).any():
            yield (together @ uses).nonzero()[0], hosts


def most_running(episode: Episode, groups: list[Group]) -> Reals:
    """(workloads,) replicas. Anti-affinity by zone allows one in each, besides those listed."""
    state, workloads = episode.plan.state, episode.plan.state.workloads
    on_fargate = workloads["fargate_pool"] != NONE
    most = (on_fargate & workloads["fits_a_type"]) * float(NEVER)
    for group in groups:
        most[group.members] = NEVER
    for w in (workloads["zone_anti_affinity"] & ~on_fargate).nonzero()[0]:
        zone = np.maximum(state.subnets["zone"][state.nodes["subnet"]], 0)
        listed = np.bincount(zone, state.placed["count"][w], len(state.zones))
        most[w] = min(most[w], np.maximum(listed, 1)[: len(episode.plan.zones)].sum())
    return np.asarray(most)
