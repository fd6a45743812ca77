"""Sets of nodes as bits, 64 to a word, so that a tick visits only the nodes that concern it.

for word in range(words(c)):
    members = c.sets[word].ready & c.hosts[word, w]
    while members:
        n, members = take_first(word, members)
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import overload

from zonewise.envs.core.compiler.jit import rule, small_rule, wide
from zonewise.envs.core.state.arithmetic import pods_that_fit
from zonewise.envs.core.state.arrays import State
from zonewise.envs.core.state.codes import BLOCKERS, CORDONED, NEEDED, NONE, READY

_NOT_NEGATIVE = 2**32 - 1  # as a mask, it spares each look-up a test for counting from the end


@rule
def words(c: State) -> int:
    return int(c.clock.slots + 63) >> 6


@rule
def place_of(n: int) -> tuple[int, Any]:
    """A node's word, and its bit there."""
    return n >> 6, np.int64(1) << (n & 63)


@rule
def take_first(word: int, members: int) -> tuple[int, Any]:
    """The first node of a word, and the rest."""
    at = _lowest_bit(members)
    return ((word << 6) + at) & _NOT_NEGATIVE, members ^ (np.int64(1) << at)


@rule
def enter_sets(c: State, n: int) -> None:
    """A new node takes over its slot's bits."""
    (word, bit), node = place_of(n), c.nodes[n]
    for p in range(c.settings.pools):
        c.pool_nodes[word, p] = with_member(c.pool_nodes[word, p], bit, p == node.pool)
    block(c, word, bit, NEEDED if node.fargate_workload == NONE else NONE)
    set_phase(c, n, node.phase)
    note_pod_event(c, n)


@rule
def set_phase(c: State, n: int, phase: int) -> None:
    word, bit = place_of(n)
    sets = c.sets[word]
    c.nodes[n].phase, c.clock.fleet_changed = phase, True
    sets.ready = with_member(sets.ready, bit, phase == READY)
    sets.closed = with_member(sets.closed, bit, phase >= CORDONED)
    sets.watched |= bit


@small_rule
def block(c: State, word: int, members: int, blocker: int) -> None:
    """Record why these nodes stay."""
    blocked = c.sets[word].blocked
    for each in range(len(BLOCKERS)):
        blocked[each] = with_member(blocked[each], members, each == blocker)


@rule
def size_of(members: int) -> int:
    left, size = np.uint64(members), 0
    while left:  # compiles to one instruction
        left, size = left & (left - np.uint64(1)), size + 1
    return size


@rule
@wide
def note_pod_event(c: State, n: int) -> None:
    """Its room may have changed, and scale-down leaves it alone for a while."""
    (word, bit), node = place_of(n), c.nodes[n]
    node.last_event, node.room_needed = c.clock.tick, 0
    c.sets[word].recent |= bit
    c.sets[word].watched |= bit
    slots, cpu, memory, roomy = node.free_slots, node.free_cpu, node.free_memory, c.roomy[word]
    for w in range(len(roomy)):
        roomy[w] = with_member(roomy[w], bit, pods_that_fit(c, w, slots, cpu, memory) > 0)


@rule
def with_member(members: int, bit: int, is_member: bool) -> int:
    return members & ~bit | bit * is_member


def _lowest_bit(members: int) -> int:
    return (int(members) & -int(members)).bit_length() - 1


@overload(_lowest_bit, strict=False)
def _compiled_lowest_bit(members: Any) -> Any:
    return lambda members: trailing_zeros(members)  # type: ignore[call-arg]
