"""What pods cost: their price in the objective, and their waiting."""

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.core.kubernetes.pods import ASSUMED_CPU, ASSUMED_MEMORY
from zonewise.envs.scenario.infrastructure import Objective
from zonewise.envs.scenario.quantities import GIB
from zonewise.envs.scenario.workloads import Workload

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]


def pod_price(objective: Objective, cpu: Integers, memory: Integers) -> Reals:
    """USD an hour, from millicores and bytes."""
    vcpu, gib = np.maximum(cpu, ASSUMED_CPU) / 1000, np.maximum(memory, ASSUMED_MEMORY) / GIB
    return objective.vcpu_hour * vcpu + objective.gib_hour * gib


def waiting_price(objective: Objective, price: Reals) -> Reals:
    """USD an hour for a replica not running. Without a minimum, abandoning small pods pays."""
    return np.maximum(objective.waiting * price, objective.min_waiting_per_hour)


def disruption_hours(objective: Objective, workload: Workload) -> float:
    """The waiting that an eviction is charged: the pod's start-up or, if unknown, a flat time."""
    return (objective.disruption if workload.startup_time is None else workload.startup_time) / 3600
