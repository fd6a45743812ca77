"""Fetching the next clusters' memory while one runs. A large batch outgrows the caches."""

# mypy: disable-error-code="no-untyped-call, untyped-decorator, call-arg, import-untyped"

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from zonewise.envs.core.compiler.jit import rule
from zonewise.envs.core.state.arithmetic import signed
from zonewise.envs.core.state.arrays import CACHE_LINE, FIXED, SCRATCH, State, Table
from zonewise.envs.core.state.codes import NEVER
from zonewise.envs.core.state.records import INT, SMALL, record

# Some memory of a cluster, in bytes. It may move with the tick, or matter only from a node slot on.
PIECE = record(start=INT, per_cluster=INT, per_tick=SMALL, from_slot=SMALL)
# The next piece to fetch, and the first cluster that is too far ahead.
AIM = record(cluster=INT, piece=INT, stop=INT)
PIECE_BYTES = 4 * CACHE_LINE
PIECES_AT_ONCE = 8  # asking for more makes the processor wait
CLUSTERS_AHEAD = 4  # long steps get ahead, to make up for short ones
TICKS_A_STEP = 6
CACHED_BYTES = 2**25  # a smaller batch stays in cache anyway
SLOW_BYTES = 2**20  # a larger cluster takes too long for the wait to matter

_BY_NODE = ("nodes", "residents", "room")
_FIRST_FEW = ("waits", "planned")
_SELDOM_USED = ("terms", "tallies", "domains")
_LEFT_OUT = ("spot_price", "spot_risk", "events", "offerings", *_SELDOM_USED, *FIXED, *SCRATCH)


class Ahead(NamedTuple):
    pieces: Table  # those that a step is likely to touch, by `from_slot`, closed by one at NEVER
    aim: Table  # (1,)
    clock: Table  # (clusters,)


def look_ahead(batch: State) -> Ahead:
    """Valid for as long as the batch's arrays are. It changes the speed, and never a result."""
    worthwhile = CACHED_BYTES < sum(array.nbytes for array in batch) < SLOW_BYTES * len(batch.clock)
    arrays = batch._asdict() if worthwhile else {}
    pieces = [piece for name, array in arrays.items() for piece in _pieces(name, array)]
    pieces.sort(key=lambda piece: piece[-1])
    return Ahead(np.array([*pieces, (0, 0, 0, NEVER)], PIECE), np.zeros(1, AIM), batch.clock)


def _pieces(name: str, array: NDArray[Any]) -> Iterator[tuple[int, int, int, int]]:
    if not array.size or name in _LEFT_OUT:
        return
    start, (cluster, *inner) = array.ctypes.data, array.strides
    length, rows, per_tick, per_slot = cluster, [0], 0, 0
    if name == "wanted":
        length, per_tick = min(cluster, TICKS_A_STEP * inner[0]), inner[0]
    elif name == "placed":
        length, rows, per_slot = inner[0], list(range(0, cluster, inner[0])), inner[1]
    elif name in _BY_NODE:
        per_slot = inner[0]
    elif name in _FIRST_FEW:
        length = CACHE_LINE
    for row in rows:
        for at in range(0, length, PIECE_BYTES):
            yield start + row + at, cluster, per_tick, at // per_slot if per_slot else 0


@rule
def arrive_at(ahead: Ahead, b: int) -> None:
    """Cluster `b` is about to run, so ask for all that is left of it."""
    aim = ahead.aim[0]
    if not b <= aim.cluster <= b + CLUSTERS_AHEAD:
        aim.cluster, aim.piece = b, 0
    aim.stop = min(b + 1 + CLUSTERS_AHEAD, len(ahead.clock))
    while aim.cluster == b:
        fetch(ahead)


@rule
def fetch(ahead: Ahead) -> None:
    """Ask for a few more pieces, without waiting for them."""
    aim = ahead.aim[0]
    if aim.cluster >= aim.stop:
        return
    b, first = aim.cluster, aim.piece
    tick, slots = ahead.clock[b].tick, ahead.clock[b].slots
    aim.piece += PIECES_AT_ONCE
    for i in range(first, first + PIECES_AT_ONCE):
        piece = ahead.pieces[i]
        if piece.from_slot > slots:
            aim.cluster, aim.piece = b + 1, 0
            return
        start = piece.start + b * piece.per_cluster + tick * piece.per_tick
        for line in range(0, PIECE_BYTES, CACHE_LINE):
            _ask_for(start + line)


@rule
def fetch_whole(array: NDArray[Any]) -> None:
    for line in range(0, array.nbytes, CACHE_LINE):
        _ask_for(signed(array.ctypes.data) + line)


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
