"""Small sums that many rules share."""

import math

import numpy as np

from zonewise.envs.core.jit import rule
from zonewise.envs.core.state import Record


@rule
def signed(index: int) -> int:
    """A stored index as a plain integer. Rules are compiled again for each type of argument."""
    return np.int64(index)  # type: ignore[return-value]


@rule
def ceil_div(a: int, b: int) -> int:
    return (a + b - 1) // b


@rule
def scaled_up(count: int, share: float, total: int) -> int:
    """A count-or-percentage of `total`, rounded up as Kubernetes does."""
    return count + math.ceil(share * total - 1e-9)


@rule
def ticks_in(settings: Record, seconds: int) -> int:
    return ceil_div(seconds, settings.tick_seconds)


@rule
def draw(clock: Record, choices: int) -> int:
    """A number below `choices`, from the cluster's own Park-Miller generator."""
    clock.random = clock.random * 48271 % 2147483647
    return int(clock.random * choices >> 31)


@rule
def pods_that_fit(workload: Record, most: float, cpu: float, memory: float) -> int:
    """How many replicas, up to `most`, fit in this much CPU and memory.

    Multiplying is quicker than dividing, and the half keeps a rounding error from losing a pod.
    """
    by_cpu = (max(cpu, 0) + 0.5) * workload.per_cpu
    by_memory = (max(memory, 0) + 0.5) * workload.per_memory
    return int(min(max(most, 0), by_cpu, by_memory))
