"""Other resources than CPU and memory: GPUs and other devices, disk and huge pages."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.building.allocatable import memory_capacity, other_resources
from zonewise.envs.building.blueprint import Blueprint
from zonewise.envs.building.eligibility import Eligibility
from zonewise.envs.building.pod_prices import waiting_price
from zonewise.envs.core.state.arrays import Record
from zonewise.envs.core.state.codes import ELIGIBLE, FREE
from zonewise.envs.errors import InputError
from zonewise.envs.scenario.base import DISK
from zonewise.envs.scenario.workloads import Workload

Integers = NDArray[np.int64]


def requests_of(workload: Workload) -> dict[str, int]:
    """Fargate gives each pod a machine of its own, so none is shared."""
    others = {} if workload.fargate_profile else workload.requests.others
    return {name: amount for name, amount in others.items() if amount}


def requested(workloads: Iterable[Workload]) -> list[str]:
    """The resources that some pod asks for, in the order of their tallies and traits."""
    return sorted({name for workload in workloads for name in requests_of(workload)})


def by_offering(plan: Blueprint, trait: Integers) -> Integers:
    """A view of a (pools, options) trait as (pools, types, capacity types), without padding."""
    return trait.reshape(len(plan.pools), -1, 2)[:, : len(plan.types)]


def capacity(plan: Blueprint, name: str) -> Integers:
    """(pools, types, 1): what a node counts towards its pool's limit on a resource."""
    if name == "pods":
        templates: Record = plan.templates(plan.state.templates)
        return np.array(templates["max_pods"][:, 0, :, :1], np.int64)
    if name == DISK:
        disks = [[pool.disk(kind) for kind in plan.types] for pool in plan.pools]
        return np.array(disks)[..., None]
    if name in ("memory", "nodes"):
        sizes = [memory_capacity(kind) if name == "memory" else 1 for kind in plan.types]
        return np.tile(sizes, (len(plan.pools), 1))[..., None]
    return np.asarray(_allocatable(plan, [name])[0])


def fill_resources(plan: Blueprint, eligibility: Eligibility) -> None:
    """What is free on a new node, and on each listed one, before any workload's pod."""
    state, names = plan.state, requested(plan.workloads)
    state.settings["resources"] = len(names)
    if not names:
        return
    offered, taken = _allocatable(plan, names), _taken_by_daemons(plan, eligibility, names)
    for r, amounts in enumerate(offered - taken):
        by_offering(plan, state.traits[r])[:] = amounts.clip(0)

    entries = [entry for entry in plan.scenario.nodes for _ in range(entry.count)]
    nodes = state.nodes[: len(entries)]
    at = (slice(None), nodes["pool"], *divmod(nodes["option"], 2))
    has = offered.repeat(2, axis=-1)[at]  # (resources, nodes)
    for n, entry in enumerate(entries):
        stated = entry.allocatable.others if entry.allocatable else {}
        has[:, n] = [stated.get(name, usual) for name, usual in zip(names, has[:, n], strict=True)]
    state.tallies["bound"][: len(entries), : len(names)] = (taken[at] - has).T
    asked = (
        amounts_asked(plan, names) @ state.placed["count"][: len(plan.workloads), : len(entries)]
    )
    for r, n in np.argwhere(asked > has)[:1]:
        index = entries[n].name or plan.scenario.nodes.index(entries[n])
        raise InputError(
            f"{plan.scenario.name}: nodes.{index}.pods: these pods ask for more {names[r]} than "
            "the node has. List fewer, choose another type, or state it in allocatable."
        )


def has_resources(plan: Blueprint, workload: Workload, names: list[str]) -> NDArray[np.bool_]:
    """(pools, 1, types, capacity types): has a new node all that a pod asks for, of `names`?"""
    fits = np.ones((len(plan.pools), len(plan.types), 2), bool)
    for name, amount in requests_of(workload).items():
        fits &= by_offering(plan, plan.state.traits[names.index(name)]) >= amount
    return fits[:, None]


def could_host(plan: Blueprint, workload: Workload, names: list[str]) -> NDArray[np.bool_]:
    """As `has_resources`, or a listed node of that kind states enough."""
    state, fits = plan.state, has_resources(plan, workload, names)
    enough = state.nodes["phase"] != FREE
    for name, amount in requests_of(workload).items():
        enough &= -state.tallies["bound"][:, names.index(name)] >= amount
    nodes = state.nodes[enough]
    fits[nodes["pool"], 0, *divmod(nodes["option"], 2)] = True
    return fits


def price_devices(
    plan: Blueprint, usable: NDArray[np.bool_], members: list[int], names: list[str]
) -> None:
    """A pod is worth at least its devices' share of the cheapest on-demand node that has them.

    At the price of its CPU alone, leaving it waiting would be cheaper than a GPU.
    """
    workloads, prices = plan.state.workloads, np.array([kind.price for kind in plan.types])
    for name, amount in requests_of(plan.workloads[members[0]]).items():
        count = by_offering(plan, plan.state.traits[names.index(name)])
        offers = usable.any(axis=1) & (count > 0)
        if "/" in name and offers.any():
            each = (prices[:, None] / count.clip(1))[offers].min()
            workloads["price"][members] = np.maximum(workloads["price"][members], amount * each)
    workloads["waiting_price"][members] = waiting_price(
        plan.scenario.objective, workloads["price"][members]
    )


def fit_mean_pods(plan: Blueprint, names: list[str]) -> None:
    """Policies see a node as full once its pool's mean pods would have used its disk or devices."""
    state = plan.state
    most = state.templates["most_mean_pods"].reshape(len(plan.pools), -1, len(state.options))
    most[:] = np.iinfo(most.dtype).max
    requests = amounts_asked(plan, names)
    replicas = np.array([max(each.replicas, 1) for each in plan.workloads])
    for p in range(len(plan.pools) if names else 0):
        own = state.may_use[: len(replicas), p]
        for r in np.flatnonzero(requests[:, own].any(axis=1)):
            has = state.traits[r, p]
            fitting = np.maximum(
                has // np.average(requests[r, own], weights=replicas[own]), has > 0
            )
            # A node without the device still serves the pods that need none.
            most[p] = np.where(
                (has > 0) | requests[r, own].all(), most[p].clip(max=fitting), most[p]
            )


def stated_resources(
    plan: Blueprint, tallies: Record, nodes: Record, counts: Any
) -> list[dict[str, int]]:
    """The allocatable of some nodes, from their `tallies` and (workloads, nodes) pod counts."""
    names = requested(plan.workloads)
    if not names:
        return [{}] * len(nodes)
    daemons = _taken_by_daemons(plan, Eligibility(plan.pools, plan.zones, plan.types), names)
    amounts = (
        amounts_asked(plan, names) @ counts[: len(plan.workloads)]
        - tallies["bound"].T[: len(names)]
    )
    amounts += daemons[:, nodes["pool"], *divmod(nodes["option"], 2)]
    return [dict(zip(names, column, strict=True)) for column in amounts.T.tolist()]


def amounts_asked(plan: Blueprint, names: list[str]) -> Integers:
    """(resources, workloads)."""
    asked = [requests_of(workload) for workload in plan.workloads] if names else []
    return np.array([[each.get(name, 0) for each in asked] for name in names], np.int64)


def _allocatable(plan: Blueprint, names: list[str]) -> Integers:
    """(resources, pools, types, 1)."""
    offered = [[other_resources(kind, pool) for kind in plan.types] for pool in plan.pools]
    amounts = [[[each.get(name, 0) for each in pool] for pool in offered] for name in names]
    return np.array(amounts, np.int64)[..., None]


def _taken_by_daemons(plan: Blueprint, eligibility: Eligibility, names: list[str]) -> Integers:
    """(resources, pools, types, capacity types). A DaemonSet of some zones counts in all."""
    taken = np.zeros((len(names), len(plan.pools), len(plan.types), 2), np.int64)
    for daemon in plan.scenario.daemon_sets:
        for name in daemon.requests.others.keys() & names:
            runs = (eligibility.of(daemon) == ELIGIBLE).any(axis=1)
            taken[names.index(name)] += runs * daemon.requests.others[name]
    return taken
