"""The course of a review: each pool in turn makes moves until it waits or launches ahead."""

from zonewise.envs.core.autoscalers.scale_down import settle_replacement
from zonewise.envs.core.compiler.jit import rule
from zonewise.envs.core.kubernetes.nodes import start_drain
from zonewise.envs.core.moves.effects import MEMORY_HOURS, recent_moves_cost
from zonewise.envs.core.state.arithmetic import signed, ticks_in
from zonewise.envs.core.state.arrays import State
from zonewise.envs.core.state.codes import MOVE_KINDS, NONE

REVIEW_SECONDS = 300
NODES_A_REVIEW = 12  # in a larger pool, a node that was passed over gives the others their turn
LONGEST_REST_SECONDS = 3600
NEVER_RESTED = 2  # the most wasteful candidates, which go as soon as there is room for their pods


@rule
def may_launch_ahead(c: State, p: int) -> bool:
    """Pools that can launch take turns."""
    turn = before = 0
    for other in range(c.settings.pools):
        if not (c.pools[other].static or c.pools[other].fargate):
            turn += 1
            before += other < p
    reviews = c.clock.tick // ticks_in(c.settings, REVIEW_SECONDS)
    return turn > 0 and reviews % turn == before


@rule
def may_move(c: State, p: int) -> bool:
    pool = c.pools[p]
    return bool(len(c.moves) > 0 and pool.nodes > 0 and not (pool.static or pool.fargate))


@rule
def carry_out(c: State, m: int, replacement: int) -> None:
    """Drain the move's nodes now or, if it has a replacement, once that is Ready."""
    move, clock, pool = c.moves[m], c.clock, c.pools[c.clock.pool]
    pool.moved_cost = recent_moves_cost(c, clock.pool) + move.eviction_cost / MEMORY_HOURS
    pool.moved_at = clock.tick
    clock.reviewed, clock.has_moved = clock.pool, True
    if replacement == NONE:
        start_drain(c, signed(move.nodes[0]))
        pool.retired += 1
        return
    for i in range(move.count):
        c.nodes[move.nodes[i]].on_trial = True
    settle_replacement(c, replacement)


@rule
def pass_over(c: State) -> bool:
    """Rest the candidates. Is the pool's review over? The first goes through every node."""
    clock = c.clock
    rest = c.pools[clock.pool].nodes // NODES_A_REVIEW * REVIEW_SECONDS
    until = clock.tick + 1 + ticks_in(c.settings, min(rest, LONGEST_REST_SECONDS))
    for i in range(NEVER_RESTED * (clock.tick > 0), clock.candidates):
        c.nodes[c.moves[i * len(MOVE_KINDS)].nodes[0]].next_review = until
    return bool(clock.tick > 0 or clock.candidates == 0)


@rule
def end_review(c: State) -> bool:
    """The next comes at once if this one made a move. Must the pending pods be planned again?"""
    clock, every = c.clock, ticks_in(c.settings, REVIEW_SECONDS)
    clock.next_review = clock.tick + 1 if clock.has_moved else (clock.tick // every + 1) * every
    for p in range(c.settings.pools if clock.has_moved else 0):
        c.pools[p].retired = 0
    clock.reviewed, clock.has_moved = 0, False
    return bool(len(c.moves) > 0 and clock.pending > 0)
