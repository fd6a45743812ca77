"""Removing nodes, by Karpenter's consolidation (v1.13) or cluster-autoscaler's rule (1.36).

Each node that stays is put in the `blocked` set of its reason.
"""

from zonewise.envs.core.autoscalers.disruption import above_minimum, budget_left, is_protected
from zonewise.envs.core.autoscalers.drain_trial import (
    FIRST_FIT,
    list_destinations,
    might_fit_elsewhere,
    pods_fit_elsewhere,
    still_lacks_room,
    stranded_requests,
)
from zonewise.envs.core.autoscalers.offerings import (
    cheaper_node_holds,
    has_spot_choices,
    might_replace,
    survey,
)
from zonewise.envs.core.aws.reservations import instance_price
from zonewise.envs.core.compiler.jit import inlined, rule, small_rule
from zonewise.envs.core.kubernetes.nodes import start_drain
from zonewise.envs.core.state.arithmetic import draw, signed, ticks_in
from zonewise.envs.core.state.arrays import State
from zonewise.envs.core.state.codes import (
    CORDONED,
    DECLINED,
    DISRUPTION_BUDGET,
    DRAINING,
    EMPTY,
    LEGAL,
    NEEDED,
    NEVER,
    NODE_BUDGET,
    NONE,
    READY,
    REPLACE,
    SPOT,
    SPREAD,
    TOO_RECENT,
    UNDERUTILIZED,
)
from zonewise.envs.core.state.node_sets import block, place_of, set_phase, take_first, words

KEEP, DELETE, SWAP = range(3)
MAX_CANDIDATES = 100  # a pass, as in Karpenter; larger pools take turns
MAX_EMPTY_DELETIONS = 10
DECLINE_SECONDS = 300


@inlined
def scale_down(c: State, p: int, underused: bool) -> bool:
    """One pass over a pool: its empty nodes and, if asked, its underused ones.

    True if nodes are left on trial for the policy to replace.
    """
    pool = c.pools[p]
    if pool.static or pool.fargate:
        return False
    if underused:
        list_destinations(c)
    if pool.karpenter_rule:
        return _consolidate(c, p, underused)
    _remove_unneeded(c, p, underused)
    return False


@rule
def settle_replacement(c: State, replacement: int) -> None:
    """Cordon the nodes on trial until their replacement is Ready or, with NONE, leave them be."""
    for n in range(c.clock.slots):
        node = c.nodes[n]
        if node.on_trial and replacement == NONE:
            node.declined_until = c.clock.tick + ticks_in(c.settings, DECLINE_SECONDS)
            _block(c, n, DECLINED)
        elif node.on_trial:
            set_phase(c, n, CORDONED)
            node.replacement = replacement
        node.on_trial = False


@rule
def _consolidate(c: State, p: int, underused: bool) -> bool:
    """Empty nodes first, then several nodes at once, then one. The first to act ends the pass."""
    budget, listed = _list_candidates(c, p, underused)
    if budget <= 0:
        return False

    # Binary search for the longest run of the list that can go together.
    first, count, outcome = 0, 0, KEEP
    shortest, longest = 2, min(listed, budget)
    while shortest <= longest:
        middle = (shortest + longest) // 2
        if _try(c, p, 0, middle) == KEEP:
            longest = middle - 1
        else:
            count, shortest = middle, middle + 1
    if count > 0:
        outcome = _try(c, p, 0, count)
    while outcome == KEEP and first < listed:
        count, outcome = 1, _try(c, p, first, 1)
        if outcome == KEEP:
            c.nodes[c.shortlist[first].node].next_trial = _next_turn(c)
            first += 1
    for i in range(first, first + count if outcome != KEEP else 0):
        if outcome == DELETE:
            start_drain(c, signed(c.shortlist[i].node))
        else:
            c.nodes[c.shortlist[i].node].on_trial = True
    return outcome == SWAP


@small_rule
def _list_candidates(c: State, p: int, underused: bool) -> tuple[int, int]:
    """Drain the empty nodes, and shortlist those worth a trial. Returns how many may go, too."""
    only_empty, rested = c.pools[p].only_empty or not underused, _next_turn(c)
    budget, listed = min(budget_left(c, p, UNDERUTILIZED), above_minimum(c, p)), 0
    for word in range(words(c)):
        ready = c.sets[word].ready & c.pool_nodes[word, p]
        held = c.sets[word].held
        recent, empty, due, stuck = _sort_out(c, p, word, ready & ~held)
        settled, waiting = ready & ~held & ~recent, 0
        members, in_use = settled & empty, settled & ~empty
        while members:
            n, members = take_first(word, members)
            if min(budget_left(c, p, EMPTY), above_minimum(c, p)) > 0:
                start_drain(c, n)
                budget -= 1
            else:
                waiting |= place_of(n)[1]
        needed = in_use if only_empty else in_use & due & stuck
        waiting |= in_use * (budget <= 0 and not only_empty)
        members = in_use & due & ~needed & ~waiting
        while members:
            n, members = take_first(word, members)
            if _may_swap(c, n) or might_fit_elsewhere(c, n):
                listed = _list_by_pods(c, n, listed)
            else:
                needed, c.nodes[n].next_trial = needed | place_of(n)[1], rested
        block(c, word, recent, TOO_RECENT)
        block(c, word, needed, NEEDED)
        if waiting | held:
            block(c, word, waiting, NODE_BUDGET)
            block(c, word, ready & held, DISRUPTION_BUDGET)
    return budget, _drop_protected(c, listed)


@small_rule
def _sort_out(c: State, p: int, word: int, members: int) -> tuple[int, int, int, int]:
    """The nodes that are too recent, empty, due for a trial, and stuck. No branch is taken."""
    tick, grace = c.clock.tick, c.pools[p].grace
    recent = empty = due = stuck = 0
    while members:
        n, members = take_first(word, members)
        node, bit = c.nodes[n], place_of(n)[1]
        recent |= bit * (tick - node.last_event < grace)
        empty |= bit * (node.pods == 0)
        due |= bit * (node.next_trial <= tick)
        stuck |= bit * (still_lacks_room(c, n) & (not _may_swap(c, n)))
    return recent, empty, due, stuck


@small_rule
def _may_swap(c: State, n: int) -> bool:
    return bool(c.settings.spot_to_spot | (c.nodes[n].option % 2 != SPOT))


@small_rule
def _block(c: State, n: int, blocker: int) -> None:
    word, bit = place_of(signed(n))
    block(c, word, bit, blocker)


@small_rule
def _next_turn(c: State) -> int:
    """In a large cluster, a node that has been tried gives the others their turn."""
    return int(c.clock.tick + 1 + c.clock.slots // MAX_CANDIDATES)


@small_rule
def _list_by_pods(c: State, n: int, listed: int) -> int:
    """Insert a node into the shortlist, which runs from fewest pods to most. Ties are drawn."""
    score = draw(c.clock, 1000) - 1000 * signed(c.nodes[n].pods)
    at = listed
    while at > 0 and c.shortlist[at - 1].score < score:
        c.shortlist[at].node = c.shortlist[at - 1].node
        c.shortlist[at].score = c.shortlist[at - 1].score
        at -= 1
    c.shortlist[at].node, c.shortlist[at].score = n, score
    return min(listed + 1, MAX_CANDIDATES)


@rule
def _drop_protected(c: State, listed: int) -> int:
    kept = 0
    for i in range(listed):
        n = c.shortlist[i].node
        if is_protected(c, n):
            _block(c, n, DISRUPTION_BUDGET)
            c.nodes[n].next_trial = _next_turn(c)
        else:
            c.shortlist[kept].node = n
            kept += 1
    return kept


@rule
def _try(c: State, p: int, first: int, count: int) -> int:
    """Could this run of the shortlist be deleted, or swapped for one cheaper node?"""
    all_spot, declined = True, False
    c.clock.replaced_price = c.clock.price_cap = 0.0
    for i in range(first, first + count):
        node = c.nodes[c.shortlist[i].node]
        node.on_trial = True
        all_spot &= node.option % 2 == SPOT
        declined |= node.declined_until > c.clock.tick
        c.clock.replaced_price += node.price
    may_swap = not declined and (c.settings.spot_to_spot or not all_spot)
    for i in range(first, first + count if may_swap else 0):
        c.clock.price_cap += instance_price(c, signed(c.shortlist[i].node))
    blocker, (cpu, memory) = NEEDED, stranded_requests(c, first) if may_swap else (0, 0)
    may_swap = may_swap and (cpu + memory == 0 or cheaper_node_holds(c, p, cpu, memory))
    if may_swap or cpu + memory == 0:
        blocker = pods_fit_elsewhere(c, first, count, may_swap, FIRST_FIT)
    outcome = DELETE if blocker == NONE else KEEP
    if outcome == KEEP and may_swap and _has_replacement(c, p, first, count):
        outcome = SWAP if count > 1 or not all_spot or has_spot_choices(c) else KEEP
    for i in range(first, first + count):
        c.nodes[c.shortlist[i].node].on_trial = False
    if count == 1 and outcome == KEEP:
        _block(c, c.shortlist[first].node, DECLINED if declined and blocker != SPREAD else blocker)
    return outcome


@rule
def _has_replacement(c: State, p: int, first: int, count: int) -> bool:
    """If one of the nodes' own types would do, only a cheaper one is worth moving its pods for."""
    clock, whole_price = c.clock, c.clock.price_cap
    if not (might_replace(c, p) and survey(c, p, REPLACE)):
        return False
    for i in range(first, first + count if count > 1 else 0):
        n = signed(c.shortlist[i].node)
        for z in range(len(c.zones)):
            if c.fit[LEGAL, z, c.nodes[n].option] > 0:
                clock.price_cap = min(clock.price_cap, instance_price(c, n))
    return clock.price_cap == whole_price or survey(c, p, REPLACE)


@rule
def _remove_unneeded(c: State, p: int, underused: bool) -> None:
    """A node goes once it has been under the threshold, with room elsewhere, for long enough."""
    pool, tick, spare = c.pools[p], c.clock.tick, above_minimum(c, p)
    cooled = tick - c.clock.last_launch >= c.settings.delay_after_add
    slots, deletions, draining = c.clock.slots, 0, False
    for n in range(slots):
        if c.nodes[n].phase == DRAINING and c.nodes[n].pods > 0:
            draining |= not c.pools[c.nodes[n].pool].karpenter_rule
    for turn in range((1 + underused) * slots):  # empty nodes first, so no drain counts on them
        with_pods = turn >= slots
        n = turn - slots * with_pods
        node = c.nodes[n]
        if node.phase != READY or node.pool != p or (node.pods > 0) != with_pods:
            continue
        ripe = cooled and tick - node.unneeded_since >= pool.grace
        has_turn = deletions < MAX_EMPTY_DELETIONS if node.pods == 0 else not draining
        has_turn &= deletions < spare
        if node.next_trial > tick and not (ripe and has_turn):
            continue
        node.next_trial = _next_turn(c)
        used = 1 - min(node.free_cpu / node.cpu, node.free_memory / node.memory)
        blocker = NONE
        if used > pool.utilisation_threshold:
            blocker = NEEDED
        elif is_protected(c, n):
            blocker = DISRUPTION_BUDGET
        elif node.pods > 0:
            c.shortlist[0].node, node.on_trial = n, True
            blocker = pods_fit_elsewhere(c, 0, 1, False, FIRST_FIT)
            node.on_trial = False
        if blocker != NONE:
            _block(c, n, blocker)
            node.unneeded_since = NEVER
        elif ripe and has_turn:
            deletions += 1
            draining |= node.pods > 0
            start_drain(c, n)
        else:
            _block(c, n, NODE_BUDGET if ripe else TOO_RECENT)
            node.unneeded_since = min(node.unneeded_since, tick)
