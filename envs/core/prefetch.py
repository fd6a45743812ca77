"""Fetching the next cluster's memory while this one runs. A large batch outgrows the caches."""

# mypy: disable-error-code="no-untyped-call, untyped-decorator, call-arg, import-untyped"

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from zonewise.envs.core.jit import rule
from zonewise.envs.core.records import INT, record
from zonewise.envs.core.state import CACHE_LINE, SCRATCH, Record, State, Table

# Some memory of a cluster, in bytes. It moves with the tick, and grows with the node slots in use.
SPAN = record(start=INT, per_cluster=INT, per_tick=INT, length=INT, per_slot=INT)
AIM = record(cluster=INT, tick=INT, slots=INT, left=INT)
LINES_AT_ONCE = 48  # the processor drops requests when it has many more than this in hand
TICKS_A_STEP = 6
CACHED_BYTES = 2**25  # a smaller batch stays in cache anyway
SLOW_BYTES = 2**20  # a larger cluster takes too long for the wait to matter

_BY_NODE = ("nodes", "residents")
_FIRST_FEW = ("waits", "planned")
_LEFT_OUT = ("spot_price", "spot_risk", "events", "templates", "offerings", *SCRATCH)


class Ahead(NamedTuple):
    spans: Table  # those that a step is likely to touch
    aim: Table  # (1,) the cluster being fetched, and how many of its spans are left


def look_ahead(batch: State) -> Ahead:
    """Valid for as long as the batch's arrays are. It changes the speed, and never a result."""
    spans, aim = [], np.zeros(1, AIM)
    size = sum(array.nbytes for array in batch)
    if not CACHED_BYTES < size < SLOW_BYTES * len(batch.clock):
        return Ahead(np.zeros(0, SPAN), aim)
    for name, array in batch._asdict().items():
        start, (cluster, *inner) = array.ctypes.data, array.strides
        if name == "wanted":
            spans.append((start, cluster, inner[0], min(cluster, TICKS_A_STEP * inner[0]), 0))
        elif name == "placed":
            spans += [(start + row, cluster, 0, 0, inner[1]) for row in range(0, cluster, inner[0])]
        elif name in _BY_NODE:
            spans.append((start, cluster, 0, 0, inner[0]))
        elif name not in _LEFT_OUT:
            spans.append((start, cluster, 0, CACHE_LINE if name in _FIRST_FEW else cluster, 0))
    return Ahead(np.array(spans, SPAN), aim)


@rule
def aim_at(ahead: Ahead, b: int, clock: Record) -> None:
    aim = ahead.aim[0]
    aim.cluster, aim.tick, aim.slots, aim.left = b, clock.tick, clock.slots, len(ahead.spans)


@rule
def fetch(ahead: Ahead, lines: int) -> None:
    """Ask for about this many more cache lines, without waiting for them."""
    aim = ahead.aim[0]
    while lines > 0 and aim.left > 0:
        aim.left -= 1
        span = ahead.spans[aim.left]
        start = span.start + aim.cluster * span.per_cluster + aim.tick * span.per_tick
        end = start + span.length + aim.slots * span.per_slot
        start -= start % CACHE_LINE
        while start < end:
            _ask_for(start)
            start, lines = start + CACHE_LINE, lines - 1


def _ask_for(address: int) -> None:
    """A hint to the processor, which never faults. Plain Python gives none."""


@intrinsic
def _hint(typing_context: Any, address: Any) -> Any:
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        int32, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, into_second_level, as_data = int32(0), int32(2), int32(1)
        address = builder.inttoptr(arguments[0], pointer)
        builder.call(function, [address, to_read, into_second_level, as_data])
        return context.get_dummy_value()

    return types.void(types.intp), call


@overload(_ask_for, strict=False)
def _compiled_ask_for(address: Any) -> Any:
    return lambda address: _hint(address)
