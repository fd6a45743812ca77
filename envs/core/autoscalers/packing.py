"""The autoscalers' simulated packing: which pods existing and booting nodes would take.

A plan moves no pod. It is kept in the `planned` fields, and leaves in `queue` the workloads that
still have unplaced pods. Provisioning and scale-down both decide from it.
"""

from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.kubernetes.placement import host_limit, node_room
from zonewise.envs.core.kubernetes.pods import is_evictable
from zonewise.envs.core.kubernetes.spread import is_domain
from zonewise.envs.core.kubernetes.terms import add_to_tallies
from zonewise.envs.core.state.arrays import Record, State, Table
from zonewise.envs.core.state.codes import (
    BOOTING,
    DRAINING,
    FAILING,
    FREE,
    NEVER,
    NONE,
)
from zonewise.envs.core.state.node_sets import take_first, words

REFUSAL_MEMORY_SECONDS = 180


@rule
def plan_pending(c: State) -> None:
    """Plan the pods that need a node onto those in flight, in first-fit order."""
    clear_plan(c, FREE)
    any_closed = False
    for word in range(words(c)):
        members = c.sets[word].closed
        any_closed |= members != 0
        while members:
            n, members = take_first(word, members)
            for w in c.residents[n, : c.nodes[n].residents]:
                c.workloads[w].on_closed_node = True
    for w in range(c.settings.workloads if c.clock.pending > 0 or any_closed else 0):
        workload = c.workloads[w]
        pending = workload.created - workload.bound
        may_leave, workload.on_closed_node = workload.on_closed_node, False
        if pending > 0 or (may_leave and count_staying(c, w, c.replicas[w]) > 0):
            enqueue(c, w, pending, False)
            if any_closed:
                workload.unplaced = count_staying(c, w, c.replicas[w])
            open_zones(c, w, False)
            # Ready nodes can take pods that are yet to be evicted, or that hard spread holds back
            # until other zones catch up.
            held_back = workload.zone_skew or workload.terms
            for word in range(words(c) if held_back or workload.unplaced > pending else 0):
                members = c.sets[word].ready & c.roomy[word, w]
                while members and workload.unplaced > 0:
                    n, members = take_first(word, members)
                    plan_onto(c, w, n)
            if may_leave:
                _plan_onto_replacements(c, w)
    for word in range(words(c) if c.clock.queued > 0 else 0):
        members = c.sets[word].watched
        while members:
            n, members = take_first(word, members)
            if FAILING <= c.nodes[n].phase <= BOOTING:
                fill(c, n, False)


@small_rule
def _plan_onto_replacements(c: State, w: int) -> None:
    """Or a leaving pod would take the room of a node that was launched for others."""
    workload = c.workloads[w]
    for word in range(words(c)):
        members = c.sets[word].closed & c.hosts[word, w]
        while members:
            n, members = take_first(word, members)
            new, pods = c.nodes[n].replacement, c.placed[w, n].count
            if new != NONE:
                workload.on_booting += plan_onto(c, w, new, pods)


@rule
def count_staying(c: State, w: int, zones: Table) -> int:
    """Set `planned` to the replicas that stay in each zone, and return how many need a node.

    Like Karpenter, plan for those on a node that is being deleted, unless they can never leave it.
    """
    workload = c.workloads[w]
    pods = int(workload.created - workload.bound)
    for z in range(len(zones)):
        zones[z].planned = c.replicas[w, z].bound
    for word in range(words(c)):
        members = c.sets[word].closed & c.hosts[word, w]
        while members:
            n, members = take_first(word, members)
            node, count = c.nodes[n], int(c.placed[w, n].count)
            leaves = (node.phase == DRAINING or node.replacement != NONE) and is_evictable(workload)
            pods += count * leaves
            # Under Honor the scheduler does not count the pods on any cordoned node.
            zones[node.zone].planned -= count * (leaves or workload.hard_zone.honor_taints)
    return pods


@small_rule
def clear_plan(c: State, from_phase: int) -> None:
    """Empty the queue, and take the planned pods off the nodes in this phase or a later one."""
    kept = 0
    for n in c.planned[: c.clock.planned]:
        node = c.nodes[n]
        if node.phase >= from_phase or node.planned_pods == 0:
            node.planned_cpu = node.planned_memory = node.planned_pods = 0
            for k in range(c.tallies.shape[1] if c.settings.any_terms else 0):
                c.tallies[n, k].planned = 0
        else:
            c.planned[kept] = n
            kept += 1
    c.clock.planned, c.clock.queued, c.clock.counted = kept, 0, 0


@small_rule
def enqueue(c: State, w: int, pods: int, soft_is_hard: bool) -> None:
    workload = c.workloads[w]
    workload.unplaced, workload.on_booting, workload.helpable = pods, 0, False
    workload.zone_skew, workload.host_limit = spread_limits(workload, soft_is_hard)
    for z in range(len(c.zones)):
        c.replicas[w, z].planned = c.replicas[w, z].bound
    c.queue[c.clock.queued] = w
    c.clock.queued += 1


@small_rule
def spread_limits(workload: Record, soft_is_hard: bool) -> tuple[int, int]:
    """The zone skew (0 for any) and the replicas on one node that a plan may reach.

    Any new node is an empty hostname domain, so the limit on a node is maxSkew itself.
    """
    if workload.fargate_pool != NONE:
        return 0, 1
    zone_skew, most = workload.hard_zone.max_skew, host_limit(workload, 0)
    if soft_is_hard and not workload.default_spread:
        if workload.soft_zone.max_skew > 0:
            zone_skew = min(zone_skew if zone_skew > 0 else NEVER, workload.soft_zone.max_skew)
        if workload.soft_host.max_skew > 0:
            most = min(most, workload.soft_host.max_skew)
    return zone_skew, most


@small_rule
def open_zones(c: State, w: int, only_existing: bool) -> None:
    """Find the workload's zone domains.

    Like Karpenter, count the zones where a node could be launched as well as those that have one.
    """
    workload, zones = c.workloads[w], c.replicas[w]
    missing = unsure = 0
    for z in range(len(zones)):
        zones[z].feasible = zones[z].allowed & c.zones[z].live
        zones[z].domain = zones[z].feasible & (not (only_existing | is_refusing(c, z)))
        missing += c.zones[z].live & (not zones[z].domain)
        unsure += (c.zones[z].vcpu > 0) & (not zones[z].domain)
    for n in range(c.clock.slots if workload.zone_skew > 0 and missing > 0 else 0):
        if unsure == 0:
            break
        zone = zones[c.nodes[n].zone]
        if not zone.domain and is_domain(c, w, workload.hard_zone, n, BOOTING):
            zone.domain, unsure = True, unsure - 1


@rule
def is_refusing(c: State, z: int) -> bool:
    """Has a launch there been refused lately?"""
    ago = (c.clock.tick - c.zones[z].refused_at) * c.settings.tick_seconds
    return bool(ago < REFUSAL_MEMORY_SECONDS)


@rule
def fill(c: State, n: int, as_claimed: bool) -> None:
    """Plan unplaced pods onto a node in flight: its claim's, or as many as fit, largest first."""
    for i in range(c.clock.queued if as_claimed else 0):
        workload = c.workloads[c.queue[i]]
        workload.on_booting += plan_onto(c, c.queue[i], n, int(workload.claimed))
    if as_claimed and c.nodes[n].planned_pods > 0:
        return
    for i in range(c.clock.queued):
        w = c.queue[i]
        if c.workloads[w].unplaced > 0:
            c.workloads[w].on_booting += plan_onto(c, w, n)


@small_rule
def plan_onto(c: State, w: int, n: int, at_most: int = NEVER) -> int:
    workload, node = c.workloads[w], c.nodes[n]
    zone = c.replicas[w, node.zone]
    if node.fargate_workload != NONE:
        pods = int(node.fargate_workload == w and node.phase <= BOOTING)
    else:
        pods = min(node_room(c, w, n), at_most)
    if pods > 0:
        if node.planned_pods == 0:
            c.planned[c.clock.planned] = n
            c.clock.planned += 1
        node.planned_pods += pods
        node.planned_cpu += pods * workload.cpu
        node.planned_memory += pods * workload.memory
        zone.planned += pods
        workload.unplaced -= pods
        if workload.terms:
            add_to_tallies(c, w, n, 0, pods)
    return pods
