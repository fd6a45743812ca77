"""Which pods may run on which nodes: selectors, node affinity, taints and tolerations."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.core.state.codes import NONE, SELECTED, TOLERATED
from zonewise.envs.scenario.catalogue import type_labels
from zonewise.envs.scenario.infrastructure import InstanceType, NodePool
from zonewise.envs.scenario.workloads import ZONE_KEY, PodTemplate, Requirement

POOL_KEY = "karpenter.sh/nodepool"
CAPACITY_TYPE_KEY = "karpenter.sh/capacity-type"
_CAPACITY_LABELS = [
    {CAPACITY_TYPE_KEY: "spot", "eks.amazonaws.com/capacityType": "SPOT"},
    {CAPACITY_TYPE_KEY: "on-demand", "eks.amazonaws.com/capacityType": "ON_DEMAND"},
]


class Eligibility:
    """Answers for every template at once, with the axes (pools, zones, types, capacity types)."""

    def __init__(
        self, pools: Sequence[NodePool], zones: Sequence[str], types: Sequence[InstanceType]
    ) -> None:
        self._pools = pools
        self._labels = (
            [{POOL_KEY: pool.name} | pool.labels for pool in pools],
            [{ZONE_KEY: zone} for zone in zones],
            [type_labels(instance_type) for instance_type in types],
            _CAPACITY_LABELS,
        )
        self._shape = tuple(map(len, self._labels))
        # A label belongs to one axis: the zone, type or capacity type, or else the pool.
        self._axis = {key: a for a in (3, 2, 1) for key in set[str]().union(*self._labels[a])}
        self._known: dict[object, NDArray[np.uint8]] = {}

    def of(self, pod: PodTemplate) -> NDArray[np.uint8]:
        """SELECTED and TOLERATED bits. Most workloads share their rules, so answers are kept."""
        key = (
            tuple(pod.node_selector.items()),
            pod.node_affinity,
            pod.tolerations,
            pod.spread_labels,
        )
        if key not in self._known:
            selector = [Requirement(key=k, values=(v,)) for k, v in pod.node_selector.items()]
            selector += [Requirement(key=label, operator="Exists") for label in pod.spread_labels]
            terms = [self._all_of([*selector, *term]) for term in pod.node_affinity or [()]]
            selected = reduce(np.logical_or, terms)
            tolerated = np.reshape([_tolerates(pod, pool) for pool in self._pools], (-1, 1, 1, 1))
            self._known[key] = (SELECTED * selected + TOLERATED * tolerated).astype(np.uint8)
        return self._known[key]

    def domains(self, key: str) -> NDArray[np.int64]:
        """Each template's value of a label, numbered from 0, or NONE where it has none."""
        axis = self._axis.get(key, 0)
        values = [each.get(key) for each in self._labels[axis]]
        number = {value: d for d, value in enumerate(sorted(set(values) - {None}, key=str))}
        numbers = [number.get(value, NONE) for value in values]
        return np.reshape(numbers, [-1 if a == axis else 1 for a in range(4)])

    def _all_of(self, requirements: Sequence[Requirement]) -> NDArray[np.bool_]:
        met = np.ones(self._shape, bool)
        for requirement in requirements:
            axis = self._axis.get(requirement.key, 0)
            matches = [
                requirement.matches(each.get(requirement.key)) for each in self._labels[axis]
            ]
            met &= np.reshape(matches, [-1 if a == axis else 1 for a in range(4)])
        return met


def _tolerates(pod: PodTemplate, pool: NodePool) -> bool:
    return all(
        any(toleration.tolerates(taint) for toleration in pod.tolerations)
        for taint in pool.taints
        if taint.effect != "PreferNoSchedule"
    )
