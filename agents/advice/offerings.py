"""The node that a policy chose, and the others that would do should EC2 be out of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.building.allocatable import other_resources
from zonewise.envs.building.blueprint import Blueprint
from zonewise.envs.core.state.arrays import Record
from zonewise.envs.core.state.codes import ELIGIBLE
from zonewise.envs.scenario.base import CAPACITY_TYPES
from zonewise.envs.view import LAST_RESORT, ClusterView, Scores

FARGATE = "fargate"  # in place of a launch's instance type and capacity type


@dataclass(frozen=True)
class Offering:
    """A node that could be launched."""

    zone: str
    subnet: str
    instance_type: str
    capacity_type: str
    price: float  # USD an hour
    pod_count: int  # of the pending pods, how many it would take


class Ranking:
    """A decision's launches: the chosen one, and then the rest by score.

    It copies what it needs, since the view moves on with the step.
    """

    def __init__(self, plan: Blueprint, view: ClusterView, scores: Scores, chosen: int) -> None:
        has_addresses = view.by_subnet(view.offerings.addresses) <= view.subnets.free[..., None]
        usable = (view.legal_launches & has_addresses).ravel()
        score = scores[0, : len(usable)]
        others = np.flatnonzero(usable & (score > LAST_RESORT))  # an autoscaler's own limits
        actions = np.append(chosen, others[np.argsort(-score[others], kind="stable")])
        self._plan, self._pool = plan, int(view.pool_index[0])
        # Each of these is (launches,).
        self._subnet, self._option = np.divmod(actions, len(view.is_spot))
        self._zone = view.subnet_zone[0, self._subnet]
        at = (0, self._zone, self._option)
        self._price, self._pods = view.offerings.price[at], view.offerings.pods[at]
        self._reserved = view.ledger.reserved[at] > 0

    def offering(self, rank: int) -> Offering:
        plan, pool, option = self._plan, self._plan.pools[self._pool], self._option[rank]
        subnet = plan.scenario.subnets[self._subnet[rank]]
        reserved = pool.reserved != "never" and self._reserved[rank]
        bought = "reserved" if reserved else CAPACITY_TYPES[option % 2]
        return Offering(
            zone=subnet.zone,
            subnet=subnet.name,
            instance_type=FARGATE if pool.fargate else plan.types[option // 2].name,
            capacity_type=FARGATE if pool.fargate else bought,
            price=round(float(self._price[rank]), 5),
            pod_count=int(self._pods[rank]),
        )

    def alternatives(self, pods: NDArray[np.int64]) -> Iterator[Offering]:
        """The others that hold all these (workloads,) replicas, each in its best subnet.

        EC2 runs out of a type in a whole zone, so the same one in another subnet does not count.
        """
        plan, pool = self._plan, self._plan.pools[self._pool]
        needs: Counter[str] = Counter()
        for w in np.flatnonzero(pods):
            others = plan.workloads[w].requests.others
            needs.update({name: amount * int(pods[w]) for name, amount in others.items()})
        seen = {(self._zone[0], self._option[0])}
        for rank in np.flatnonzero((self._pods >= pods.sum()) & self._hold(pods)).tolist():
            if (offering := (self._zone[rank], self._option[rank])) in seen:
                continue
            seen.add(offering)
            has = other_resources(plan.types[offering[1] // 2], pool) if needs else {}
            if pool.fargate or all(has.get(name, 0) >= need for name, need in needs.items()):
                yield self.offering(rank)

    def _hold(self, pods: NDArray[np.int64]) -> NDArray[np.bool_]:
        """By selectors, taints and size. Pods with a rule about their peers keep to their zone."""
        plan, chosen = self._plan, np.flatnonzero(pods)
        if plan.pools[self._pool].fargate:  # a node is made to measure
            return np.ones(len(self._zone), bool)
        workloads, counts = plan.state.workloads[chosen], pods[chosen]
        at = (self._pool, self._zone, *np.divmod(self._option, 2))
        room: Record = plan.templates(plan.state.templates)
        eligible = plan.templates(plan.state.eligible[chosen])[(slice(None), *at)]
        holds = (eligible == ELIGIBLE).all(axis=0) & (room["free_slots"][at] >= counts.sum())
        for resource in ("cpu", "memory"):
            holds &= room[f"free_{resource}"][at] >= counts @ workloads[resource]
        zonal = ("zonal_volume", "zone_anti_affinity", "terms")
        if workloads["hard_zone"]["max_skew"].any() or any(workloads[key].any() for key in zonal):
            holds &= self._zone == self._zone[0]
        if workloads["terms"].any():  # which may be a spread over capacity types
            holds &= self._option % 2 == self._option[0] % 2
        return np.asarray(holds)
