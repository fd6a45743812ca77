"""Listing the moves: for each candidate node, a few ways to do without it."""

import numpy as np

from zonewise.envs.core.autoscalers.disruption import above_minimum
from zonewise.envs.core.autoscalers.drain_trial import NOWHERE, THINNEST_ZONE, pods_fit_elsewhere
from zonewise.envs.core.autoscalers.offerings import zone_takes_queue
from zonewise.envs.core.autoscalers.packing import clear_plan
from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.kubernetes.placement import host_limit
from zonewise.envs.core.moves.candidates import FIRST, allowance, list_candidates
from zonewise.envs.core.moves.effects import (
    describe_move,
    imbalance_change,
    note_earlier_moves,
    note_hinted_sizes,
)
from zonewise.envs.core.moves.merging import list_partners
from zonewise.envs.core.moves.replacements import (
    RISK_COST,
    SPARE_WORTH,
    cheapest,
    cost_of,
    emptiest_subnet,
    rank_replacements,
    unit_price,
)
from zonewise.envs.core.state.arrays import Record, State
from zonewise.envs.core.state.codes import (
    CANDIDATES,
    CROSS,
    MERGE,
    MOVE_KINDS,
    NONE,
    READY,
    SHED,
    SWAP,
    UNDERUTILIZED,
)

LEAST_GAIN = 0.01  # of the price of the nodes that a replacement takes over from


@rule
def list_moves(c: State, p: int) -> bool:
    """Fill in `moves` and their part of `legal`, once a review is described. Any candidates?"""
    c.clock.unit_price = unit_price(c)
    budget, spare = allowance(c, p, UNDERUTILIZED), above_minimum(c, p)
    listed = list_candidates(c, p, budget)
    c.clock.candidates = min(listed, CANDIDATES)
    if listed == 0:
        return False
    legal = c.legal[len(c.legal) - 1 - len(c.moves) : -1]
    # A trial forgets the room that nodes on their way out were promised, so it may count on no more
    # than the headroom, which is net of that.
    room = np.inf
    for n in c.planned[: c.clock.planned]:
        room = c.situation.headroom if c.nodes[n].phase == READY else room
    rank_replacements(c)
    note_hinted_sizes(c)
    note_earlier_moves(c, 1)
    for i in range(c.clock.candidates):
        c.shortlist[0].node = n = c.shortlist[FIRST + i].node
        most = min(budget, spare + 1) * (c.nodes[n].pods > 0)
        merged = list_partners(c, p, i, listed, most) if most > 1 else 1
        kinds = len(MOVE_KINDS) if merged > 1 else MERGE
        for kind in range(kinds if c.nodes[n].pods > 0 else SHED + 1):
            m = i * len(MOVE_KINDS) + kind
            move = c.moves[m]
            if _work_out(c, p, m, kind, merged if kind == MERGE else 1):
                has_room = move.spilled <= room and move.count - move.replaces <= spare
                legal[m] = has_room and (not move.replaces or _does_some_good(move))
    note_earlier_moves(c, -1)
    return True


@small_rule
def _does_some_good(move: Record) -> bool:
    """What a replacement gains, its opposite loses, so no two can undo each other for ever."""
    gain = move.saving + SPARE_WORTH * move.room - RISK_COST * move.risk
    gain -= move.replica_imbalance + move.pool_imbalance + move.traffic
    return bool(gain > LEAST_GAIN * move.price or move.starved_pods > 0)


@small_rule
def _work_out(c: State, p: int, m: int, kind: int, count: int) -> bool:
    """One move for the nodes at the head of the shortlist. Would all their pods find a place?"""
    move = c.moves[m]
    move.count, move.subnet, move.option = count, NONE, NONE
    for i in range(count):
        move.nodes[i], c.nodes[c.shortlist[i].node].on_trial = c.shortlist[i].node, True
    fits = False
    if kind != CROSS:  # which has the queue that SWAP left
        onto = THINNEST_ZONE if kind == SHED else NOWHERE
        fits = pods_fit_elsewhere(c, 0, count, True, onto) == NONE
    possible = fits or _choose_replacement(c, p, m, kind)
    if possible:
        describe_move(c, p, m)
    for i in range(count):
        c.nodes[c.shortlist[i].node].on_trial = False
    if kind != SWAP:
        for w in c.queue[: c.clock.queued]:
            c.workloads[w].unplaced = 0
        clear_plan(c, READY)
    return possible


@rule
def _choose_replacement(c: State, p: int, m: int, kind: int) -> bool:
    """The one node that takes the queue at least cost, with its zone's effect on balance."""
    for w in c.queue[: c.clock.queued]:
        if c.workloads[w].host_limit > host_limit(c.workloads[w], 0):
            return False  # the plan counted on a floor, which a new and empty node would lower
    move, least = c.moves[m], np.inf
    old = c.nodes[move.nodes[0]]
    for z in range(len(c.zones)):
        wanted = (z == old.zone) if kind == SWAP else (z != old.zone or kind != CROSS)
        s = emptiest_subnet(c, z) if wanted else NONE
        if s != NONE and zone_takes_queue(c, z):
            option = cheapest(c, p, z)
            if option != NONE:
                cost = cost_of(c, z, option, c.subnet_situation[s].free)
                replicas, pool = imbalance_change(c, m, z, c.options[option].vcpu * 1e-3)
                if cost + replicas + pool < least:
                    least, move.subnet, move.option = cost + replicas + pool, s, option
    if least == np.inf:
        return False
    is_alike = False  # to a node that could have stayed. In a merge, it could have taken the rest.
    for n in move.nodes[: move.count]:
        in_place = kind == MERGE or c.subnets[move.subnet].zone == old.zone
        is_alike |= in_place and move.option == c.nodes[n].option
    return bool(old.starved > 0 or not is_alike)
