"""Listing the moves: for each candidate node, a few ways to do without it."""

import numpy as np

from zonewise.envs.core.autoscalers.disruption import above_minimum
from zonewise.envs.core.autoscalers.drain_trial import NOWHERE, THINNEST_ZONE, pods_fit_elsewhere
from zonewise.envs.core.autoscalers.offerings import queued_requests, takes_queue, zone_takes_queue
from zonewise.envs.core.autoscalers.packing import clear_plan
from zonewise.envs.core.compiler.jit import rule, small_rule, wide
from zonewise.envs.core.kubernetes.placement import host_limit
from zonewise.envs.core.moves.candidates import FIRST, allowance, list_candidates, partner_of
from zonewise.envs.core.moves.effects import (
    describe_move,
    imbalance_change,
    note_earlier_moves,
    note_hinted_sizes,
    reclaim_rate,
)
from zonewise.envs.core.state.arithmetic import signed
from zonewise.envs.core.state.arrays import Record, State
from zonewise.envs.core.state.codes import (
    CAPACITY,
    CROSS,
    FREE_CPU,
    FREE_MEMORY,
    FULL_ADDRESSES,
    LEGAL,
    MERGE,
    MOVE_KINDS,
    NONE,
    PRICE,
    READY,
    RISK,
    SHED,
    SWAP,
    TROUBLE,
    UNDERUTILIZED,
)

LEAST_GAIN = 0.01  # of the price of the nodes that a replacement takes over from
# In choosing a replacement:
SPARE_WORTH = 0.4  # of its capacity, which later moves may or may not fill
RISK_COST = 1.0  # share of its price, for the riskiest spot pool or one just refused
ADDRESS_COST = 0.5  # and for taking all that is left in a subnet

# A rank is a cost with the option in its low bits, since the least of integers is found far faster.
RANKS_A_USD, OPTION_BITS, DEAREST = 2.0**32, 16, 2.0**14
OPTION_MASK, UNRANKED = 2**OPTION_BITS - 1, 2**63 - 1


@rule
def list_moves(c: State, p: int) -> bool:
    """Fill in `moves` and their part of `legal`, once a review is described. Any candidates?"""
    c.clock.unit_price = _unit_price(c)
    budget, spare = allowance(c, p, UNDERUTILIZED), above_minimum(c, p)
    c.clock.candidates = listed = list_candidates(c, p, budget)
    if listed == 0:
        return False
    legal = c.legal[len(c.legal) - 1 - len(c.moves) : -1]
    # A trial forgets the room that nodes on their way out were promised, so it may count on no more
    # than the headroom, which is net of that.
    room = np.inf
    for n in c.planned[: c.clock.planned]:
        room = c.situation.headroom if c.nodes[n].phase == READY else room
    _rank_replacements(c)
    note_hinted_sizes(c)
    note_earlier_moves(c, 1)
    for i in range(listed):
        c.shortlist[0].node = n = c.shortlist[FIRST + i].node
        c.shortlist[1].node = partner_of(c, i, listed)
        kinds = len(MOVE_KINDS) if min(budget, listed) > 1 else MERGE
        for kind in range(kinds if c.nodes[n].pods > 0 else SHED + 1):
            m = i * len(MOVE_KINDS) + kind
            move = c.moves[m]
            if _work_out(c, p, m, kind):
                has_room = move.spilled <= room and 1 + move.merges - move.replaces <= spare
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
@wide
def _unit_price(c: State) -> float:
    """The lowest price on offer for each USD of pods held, or the fleet's own if that is less."""
    best = c.situation.capacity / max(c.situation.bill, 1e-6)
    for z in range(len(c.zones)):
        capacity, price, legal = c.fit[CAPACITY, z], c.fit[PRICE, z], c.fit[LEGAL, z]
        for o in range(len(price)):
            best = max(best, capacity[o] * legal[o] / (price[o] + 1e-6))
    return float(1 / max(best, 1e-3))


@small_rule
def _work_out(c: State, p: int, m: int, kind: int) -> bool:
    """One move for the nodes at the head of the shortlist. Would all their pods find a place?"""
    count, move = 1 + (kind == MERGE), c.moves[m]
    move.node, move.partner = c.shortlist[0].node, NONE
    move.subnet = move.option = NONE
    if kind == MERGE:
        move.partner = c.shortlist[1].node
    for i in range(count):
        c.nodes[c.shortlist[i].node].on_trial = True
    fits = False
    if kind != CROSS:  # which has the queue that SWAP left
        onto = NOWHERE if kind == SWAP else THINNEST_ZONE
        fits = pods_fit_elsewhere(c, 0, count, True, onto) == NONE
    possible = kind == SHED if fits else _choose_replacement(c, p, m, kind)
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
    old = c.nodes[move.node]
    for z in range(len(c.zones)):
        wanted = (z == old.zone) if kind == SWAP else (z != old.zone or kind != CROSS)
        s = _emptiest_subnet(c, z) if wanted else NONE
        if s != NONE and zone_takes_queue(c, z):
            option = _cheapest(c, p, z)
            if option != NONE:
                cost = _cost(c, z, option, c.subnet_situation[s].free)
                replicas, pool = imbalance_change(c, m, z, c.options[option].vcpu * 1e-3)
                if cost + replicas + pool < least:
                    least, move.subnet, move.option = cost + replicas + pool, s, option
    if least == np.inf:
        return False
    is_alike = move.option == old.option and c.subnets[move.subnet].zone == old.zone
    return bool(kind == MERGE or old.starved > 0 or not is_alike)


@small_rule
def _emptiest_subnet(c: State, z: int) -> int:
    """NONE if pods starve there, as they do among free addresses where no prefix is whole."""
    for s in range(len(c.subnets)):
        seen = c.subnet_situation[s]
        if c.subnets[s].zone == z and seen.one > 0 and seen.free == seen.best_free > 0:
            return NONE if c.subnets[s].refused_at == c.clock.tick or seen.starved_pods else s
    return NONE


@rule
@wide
def _rank_replacements(c: State) -> None:
    for z in range(len(c.zones)):
        s, ranks = _emptiest_subnet(c, z), c.ranks[z]
        free = c.subnet_situation[s].free
        for o in range(len(ranks) if s != NONE else 0):
            cost = max(min(_cost(c, z, o, free), DEAREST), -DEAREST)
            usable = (c.fit[LEGAL, z, o] > 0) & (c.fit[FULL_ADDRESSES, z, o] <= free)
            ranks[o] = int(cost * RANKS_A_USD) << OPTION_BITS | o if usable else UNRANKED


@small_rule
def _cost(c: State, z: int, o: int, free_addresses: float) -> float:
    fit = c.fit
    addresses = fit[FULL_ADDRESSES, z, o] / free_addresses
    danger = RISK_COST * (reclaim_rate(fit[RISK, z, o]) + fit[TROUBLE, z, o])
    cost = fit[PRICE, z, o] * (1 + danger + ADDRESS_COST * addresses)
    return float(cost - SPARE_WORTH * c.clock.unit_price * fit[CAPACITY, z, o])


@rule
@wide
def _cheapest(c: State, p: int, z: int) -> int:
    """The first in rank with enough CPU and memory nearly always takes the queue."""
    (cpu, memory), ranks, first = queued_requests(c), c.ranks[z], UNRANKED
    cpus, memories = c.new_room[FREE_CPU, p, z], c.new_room[FREE_MEMORY, p, z]
    for o in range(len(ranks)):
        first = min(first, max(ranks[o], _bar((cpus[o] >= cpu) & (memories[o] >= memory))))
    if first == UNRANKED:
        return NONE
    if takes_queue(c, p, z, first & OPTION_MASK):
        return int(first & OPTION_MASK)
    option, least = NONE, UNRANKED
    for o in range(len(ranks)):
        is_better = (first < ranks[o]) & (ranks[o] < least)
        if is_better & (cpus[o] >= cpu) & (memories[o] >= memory) and takes_queue(c, p, z, o):
            option, least = signed(o), ranks[o]
    return option


@small_rule
def _bar(fits: bool) -> int:
    return -UNRANKED if fits else UNRANKED
