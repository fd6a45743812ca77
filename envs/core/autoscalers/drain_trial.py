"""Would the pods of some nodes fit on the others? All scale-down asks before it drains."""

from zonewise.envs.core.autoscalers.packing import clear_plan, enqueue, open_zones, plan_onto
from zonewise.envs.core.compiler.jit import rule, small_rule, wide
from zonewise.envs.core.kubernetes.placement import host_floor, host_limit, resource_room, zone_room
from zonewise.envs.core.state.arithmetic import pods_that_fit, signed
from zonewise.envs.core.state.arrays import State, Table
from zonewise.envs.core.state.codes import (
    NEEDED,
    NEVER,
    NONE,
    READY,
    SPREAD,
)
from zonewise.envs.core.state.node_sets import take_first, words

# Where a trial puts pods: as the pool's autoscaler does, as the scheduler would, or not at all.
FIRST_FIT, THINNEST_ZONE, NOWHERE = range(3)


@rule
def list_destinations(c: State) -> None:
    """Start a pass: list the nodes that evicted pods could move to, and total their room."""
    for word in range(len(c.sets)):  # all of them, since the last slots may just have been freed
        sets = c.sets[word]
        unchanged = sets.destinations & sets.ready & ~sets.recent
        leaving, joining = sets.destinations & ~unchanged, sets.ready & ~unchanged
        sets.destinations, sets.recent = sets.ready, 0
        while leaving:
            n, leaving = take_first(word, leaving)
            _withdraw_room(c, n)
        while joining:
            n, joining = take_first(word, joining)
            _offer_room(c, n)


@small_rule
@wide
def _offer_room(c: State, n: int) -> None:
    node, room = c.nodes[n], c.room[n]
    slots, cpu, memory = node.free_slots, node.free_cpu, node.free_memory
    for w in range(len(room)):
        room[w] = pods_that_fit(c, w, slots, cpu, memory)
        c.spare_room[w] += room[w]


@small_rule
@wide
def _withdraw_room(c: State, n: int) -> None:
    for w in range(len(c.spare_room)):
        c.spare_room[w] -= c.room[n, w]


@small_rule
def might_fit_elsewhere(c: State, n: int) -> bool:
    """A quick test that most destinations fail: is there room for each workload on its own?"""
    node = c.nodes[n]
    for w in c.residents[n, : node.residents]:
        node.tight_workload, node.room_needed = w, c.placed[w, n].count + c.room[n, w]
        if node.room_needed > c.spare_room[w]:
            return False
    return True


@small_rule
def still_lacks_room(c: State, n: int) -> bool:
    """Quicker still: the workload that failed last time nearly always fails again."""
    return bool(c.nodes[n].room_needed > c.spare_room[c.nodes[n].tight_workload])


@small_rule
def stranded_requests(c: State, listed_at: int) -> tuple[int, int]:
    """At least so much CPU and memory of a node's pods would find no room on the others."""
    n, cpu, memory = c.shortlist[listed_at].node, 0, 0
    for w in c.residents[n, : c.nodes[n].residents]:
        pods = max(0, signed(c.placed[w, n].count) + c.room[n, w] - c.spare_room[w])
        cpu, memory = cpu + pods * c.workloads[w].cpu, memory + pods * c.workloads[w].memory
    return cpu, memory


@rule
def pods_fit_elsewhere(c: State, first: int, count: int, plan_all: bool, onto: int) -> int:
    """Plan the pods of a run of the shortlist, whose nodes are on trial, onto other nodes.

    Returns NONE if all fit, or else the blocker. With `plan_all`, the pods that do not fit are
    left in the queue, for a replacement to take.
    """
    run = c.shortlist[first : first + count]
    karpenter = onto == FIRST_FIT and c.pools[c.nodes[run[0].node].pool].karpenter_rule
    blocker = NONE
    clear_plan(c, READY)
    for i in range(count):
        run[i].tried = 0
    while blocker == NONE or plan_all:
        w = _next_resident(c, run)
        if w == NEVER:
            break
        workload = c.workloads[w]
        enqueue(c, w, 0, karpenter and c.settings.respect_preferences)
        for i in range(count):
            pods = c.placed[w, run[i].node].count
            run[i].tried += pods > 0
            workload.unplaced += pods
            c.replicas[w, c.nodes[run[i].node].zone].planned -= pods
        # cluster-autoscaler asks the scheduler's own filter, to which the emptied node is still a
        # hostname domain with no pods. Karpenter takes that floor to be 0 in any case.
        # A real drain goes through once the node is gone, which is what an agent counts on.
        if not karpenter and onto != NOWHERE and workload.hard_host.max_skew > 0:
            workload.host_limit = host_limit(workload, host_floor(c, w, onto == THINNEST_ZONE))
        open_zones(c, w, not karpenter)
        has_room = onto == FIRST_FIT and _plan_onto_destinations(c, w)
        if onto == THINNEST_ZONE:
            _plan_by_zone(c, w)
        if workload.unplaced > 0:
            blocker = SPREAD if has_room and blocker != NEEDED else NEEDED
    return blocker


@small_rule
def _next_resident(c: State, run: Table) -> int:
    """The largest workload on these nodes that has not been tried, or NEVER."""
    w = NEVER
    for i in range(len(run)):
        if run[i].tried < c.nodes[run[i].node].residents:
            w = min(w, int(c.residents[run[i].node, run[i].tried]))
    return w


@small_rule
def _plan_onto_destinations(c: State, w: int) -> bool:
    """First fit. Would all of the workload's unplaced pods have fitted, by resources alone?"""
    workload = c.workloads[w]
    pods, room = workload.unplaced, 0
    for word in range(words(c)):
        members = c.sets[word].destinations & c.sets[word].ready
        members &= c.roomy[word, w] & c.suitable[word, w]
        while members and workload.unplaced > 0:
            n, members = take_first(word, members)
            node = c.nodes[n]
            fitting = resource_room(c, w, n, min(pods, node.free_slots) * (not node.on_trial))
            if fitting > 0:
                room += fitting
                plan_onto(c, w, n)
    return bool(room >= pods)


@small_rule
def _plan_by_zone(c: State, w: int) -> None:
    """Each pod in the zone with fewest that has room, as the scheduler's spread scores prefer."""
    zones, full = c.replicas[w], 0  # a bit for each zone
    while c.workloads[w].unplaced > 0:
        z, fewest, planned = NONE, NEVER, 0
        for y in range(len(zones)):
            if zones[y].feasible and not full >> y & 1 and zones[y].planned < fewest:
                z, fewest = y, zones[y].planned
        if z == NONE:
            return
        is_open = zone_room(c.workloads[w], zones, z, c.workloads[w].zone_skew, 1) > 0
        for word in range(words(c) if is_open else 0):
            if planned:
                break
            members = c.sets[word].ready & c.roomy[word, w] & c.suitable[word, w]
            while members and not planned:
                n, members = take_first(word, members)
                if c.nodes[n].zone == z and not c.nodes[n].on_trial:
                    planned = plan_onto(c, w, n, 1)
        full |= (not planned) << z
