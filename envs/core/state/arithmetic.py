"""Small sums that many rules share."""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import overload

from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.state.arrays import Record, State
from zonewise.envs.core.state.codes import FREE_CPU, FREE_MEMORY


@rule
def signed(number: int | np.integer) -> int:
    """A narrow or unsigned field as a plain integer. In plain Python a narrow sum wraps."""
    return np.int64(number)  # type: ignore[return-value]


@rule
def ceil_div(a: int, b: int) -> int:
    """Neither may be negative. Unsigned division is quicker."""
    return signed(np.uint64(a + b - 1) // np.uint64(b))


def floor_log2(number: int) -> int:
    return int(number).bit_length() - 1


@overload(floor_log2, strict=False)
def _compiled_floor_log2(number: Any) -> Any:
    return lambda number: 63 - leading_zeros(np.int64(number))  # type: ignore[call-arg]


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


@small_rule
def pods_that_fit(c: State, w: int, most: float, cpu: float, memory: float) -> int:
    """How many replicas, up to `most`, fit in this much CPU and memory.

    Multiplying is quicker than dividing, and the half keeps a rounding error from losing a pod.
    """
    by_cpu = (max(cpu, 0) + 0.5) * c.replicas_per[FREE_CPU, w]
    by_memory = (max(memory, 0) + 0.5) * c.replicas_per[FREE_MEMORY, w]
    return int(min(max(most, 0), by_cpu, by_memory))
