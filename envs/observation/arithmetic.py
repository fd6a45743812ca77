"""The sums that features are made of, in float32 and in a form that the compiler can vectorise."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.core.compiler.jit import rule, small_rule, wide
from zonewise.envs.core.state.arrays import Table
from zonewise.envs.core.state.records import SHORT_INDEX, record
from zonewise.envs.observation.names import LIMIT, Ratios

Array = NDArray[np.float32]
Real = Any  # a float32. Beside a plain number it would be widened.

ZERO, ONE, TINY, MOST = np.array([0, 1, 1e-6, LIMIT], np.float32)
LOG_2 = np.float32(np.log(2))
_ROOT_HALF = int(np.float32(0.5**0.5).view(np.int32))
_FIRST, _THIRD, _FIFTH, _SEVENTH = np.float32(2) / np.array([1, 3, 5, 7], np.float32)
_RATIO = record(a=SHORT_INDEX, b=SHORT_INDEX, k=np.float32, offset=np.float32)


@small_rule
def log(positive: Real) -> Real:
    """As exact as a float32. Numba's own takes one number at a time, and is ten times slower."""
    bits = np.float32(positive).view(np.int32)
    twos = np.int32(bits - _ROOT_HALF) >> 23
    rest = np.int32(bits - (twos << 23)).view(np.float32)  # within a factor of root two of 1
    x = (rest - ONE) / (rest + ONE)
    series = x * (_FIRST + x * x * (_THIRD + x * x * (_FIFTH + x * x * _SEVENTH)))
    return np.float32(np.int32(twos)) * LOG_2 + series


@small_rule
def clip(value: Real, low: Real, high: Real) -> Real:
    return min(max(value, low), high)


@rule
@wide
def highest(positive: Array) -> Real:
    """Such floats order as their bits do, and only integers are compared many at a time."""
    bits = np.int32(0)
    for i in range(len(positive)):
        bits = max(bits, np.float32(positive[i]).view(np.int32))
    return np.int32(bits).view(np.float32)


@rule
@wide
def take_logs(positive: Array, low: Real, high: Real) -> None:
    """In place, and clipped."""
    for i in range(len(positive)):
        positive[i] = clip(log(positive[i]), low, high)


def ratio_table(ratios: Ratios, fields: np.dtype[Any], logs: bool = True) -> Table:
    """For `divide`, with the fields of one kind of record."""
    place = (fields.names or ()).index
    rows = [
        (place(a), place(b), k or 1, logs * (TINY + (k is not None))) for a, b, k in ratios.values()
    ]
    return np.array(rows, _RATIO)


@rule
def divide(table: Table, row: Array, out: Array) -> None:
    """From a record as a row of numbers. The rest of `out` is left at 1."""
    for i in range(len(table), len(out)):
        out[i] = 1
    for i in range(len(table)):
        ratio = table[i]
        out[i] = row[ratio.a] / (row[ratio.b] * ratio.k + TINY) + ratio.offset
