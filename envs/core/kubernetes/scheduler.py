"""kube-scheduler's filters and scores (v1.34, default profile). No policy places pods."""

import math

from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.kubernetes.placement import (
    host_limit_now,
    zone_takes_pod,
)
from zonewise.envs.core.kubernetes.pod_queue import queue_pending, requeue, run_length
from zonewise.envs.core.kubernetes.pods import ASSUMED_CPU, ASSUMED_MEMORY, add_pod
from zonewise.envs.core.kubernetes.preemption import preempt
from zonewise.envs.core.kubernetes.spread import is_domain
from zonewise.envs.core.kubernetes.terms import peers_room, requests_room, seekers_near
from zonewise.envs.core.state.arithmetic import draw, signed
from zonewise.envs.core.state.arrays import Record, State, Table
from zonewise.envs.core.state.codes import NEVER, NONE, READY, WARMING
from zonewise.envs.core.state.node_sets import place_of, take_first, words

TAINT_SCORE = 300  # TaintToleration gives every feasible node full marks, at weight 3
SPREAD_WEIGHT = AFFINITY_WEIGHT = 2


@rule
def bind_pending(c: State) -> None:
    """Bind every Pending pod that has a feasible node, or that can preempt its way to one."""
    queued, at = queue_pending(c), 0
    while at < queued:
        w = c.queue[at]
        workload, run, at = c.workloads[w], run_length(c, at, queued), at + 1
        shortlist_nodes(c, w)
        while workload.bound < workload.created:
            if run == 0:
                at -= 1
                requeue(c, at, queued)
                break
            best, run = best_candidate(c, w), run - 1
            if best == NONE:
                if workload.preempts and c.clock.stage != WARMING and preempt(c, w):
                    queued, at = queue_pending(c), 0  # with its victims, whose turn comes later
                break
            bind(c, w, best)
            c.clock.pending -= 1


@rule
def shortlist_nodes(c: State, w: int) -> None:
    """Count the zone domains, and list the nodes that pass every filter but the topological ones.

    This holds for a whole run of replicas, since `bind` keeps it up to date.
    """
    workload, zones = c.workloads[w], c.replicas[w]
    for z in range(len(zones)):
        zone = zones[z]
        zone.hard_count = zone.planned = zone.bound
        zone.soft_count = _siblings(workload, zone.bound, zone.outdated)
        zone.domain = False
    listed = c.clock.counted = 0
    for word in range(words(c)):
        usable = c.sets[word].ready & c.suitable[word, w]
        members = c.hosts[word, w] & ~usable
        while members:
            n, members = take_first(word, members)
            zone, placed = zones[c.nodes[n].zone], c.placed[w, n]
            if not is_domain(c, w, workload.hard_zone, n, READY):
                zone.hard_count -= placed.count
            if not is_domain(c, w, workload.soft_zone, n, READY):
                zone.soft_count -= _siblings(workload, placed.count, placed.outdated)
        members = c.roomy[word, w] & usable
        while members:
            n, members = take_first(word, members)
            if workload.terms and not requests_room(c, w, n, 1, False):
                continue
            node, placed, candidate = c.nodes[n], c.placed[w, n], c.shortlist[listed]
            candidate.node, candidate.zone, candidate.pods = n, node.zone, placed.count
            candidate.siblings = _siblings(workload, placed.count, placed.outdated)
            candidate.fixed_score = _resource_score(workload, node)
            listed += 1
    c.clock.shortlisted = listed
    missing = len(zones) if workload.hard_zone.max_skew > 0 else 0
    for n in range(c.clock.slots):
        if missing == 0:
            break
        zone = zones[c.nodes[n].zone]
        if not zone.domain and is_domain(c, w, workload.hard_zone, n, READY):
            zone.domain, missing = True, missing - 1


@rule
def best_candidate(c: State, w: int) -> int:
    """Score the shortlist for one pod (NONE where infeasible), and draw one of the best."""
    workload, zones, shortlist = c.workloads[w], c.replicas[w], c.shortlist[: c.clock.shortlisted]
    for z in range(len(zones)):
        zones[z].feasible, zones[z].scored = zone_takes_pod(workload, zones, z), False
    most = host_limit_now(c, w)
    feasible = 0
    for i in range(len(shortlist)):
        candidate = shortlist[i]
        passes = zones[candidate.zone].feasible & (candidate.pods < most)
        if workload.terms and passes:
            passes = peers_room(c, w, signed(candidate.node), 1, False) > 0
        candidate.score = candidate.fixed_score if passes else NONE
        shortlist[feasible].place = i  # overwritten unless it passes, which spares a branch
        feasible += passes
    workload.constrained = feasible == 0 and len(shortlist) > 0
    if feasible == 0:
        return NONE
    if workload.soft_zone.max_skew > 0 or workload.soft_host.max_skew > 0:
        _add_spread_scores(workload, zones, shortlist, feasible)
    if workload.terms:
        _add_affinity_scores(c, w, shortlist, feasible)
    return draw_best(c.clock, shortlist, feasible)


@rule
def bind(c: State, w: int, listed_at: int) -> None:
    workload, candidate = c.workloads[w], c.shortlist[listed_at]
    node, zone = c.nodes[candidate.node], c.replicas[w, candidate.zone]
    n = signed(candidate.node)
    add_pod(c, w, n)
    zone.hard_count += 1
    zone.soft_count += 1
    zone.planned += 1
    word, bit = place_of(n)
    if c.roomy[word, w] & bit and (not workload.terms or requests_room(c, w, n, 1, False)):
        candidate.pods += 1
        candidate.siblings += 1
        candidate.fixed_score = _resource_score(workload, node)
    else:
        c.clock.shortlisted -= 1
        c.shortlist[listed_at] = c.shortlist[c.clock.shortlisted]


@small_rule
def draw_best(clock: Record, shortlist: Table, places: int) -> int:
    """Of the first few places listed, that of the highest score. Ties are uniformly random."""
    top, ties = NONE, 0
    for i in range(places):
        top = max(top, shortlist[shortlist[i].place].score)
    for i in range(places):
        shortlist[ties].place = place = shortlist[i].place
        ties += shortlist[place].score == top
    return signed(shortlist[draw(clock, ties)].place)


@rule
def _siblings(workload: Record, pods: int, outdated: int) -> int:
    """The default constraints select by ReplicaSet, so they miss the revision being rolled away."""
    return int(pods - outdated * workload.default_spread)


@small_rule
def _resource_score(workload: Record, node: Record) -> int:
    """LeastAllocated and BalancedAllocation, with the incoming pod counted."""
    cpu, memory = node.free_cpu - workload.cpu, node.free_memory - workload.memory
    spare_cpu = cpu - ASSUMED_CPU * (signed(node.without_cpu) + (workload.cpu == 0))
    spare_memory = memory - ASSUMED_MEMORY * (signed(node.without_memory) + (workload.memory == 0))
    least = int(max(spare_cpu, 0) * 100 / node.cpu) + int(max(spare_memory, 0) * 100 / node.memory)
    score = TAINT_SCORE + least // 2
    if workload.cpu > 0 or workload.memory > 0:
        difference = (node.cpu - cpu) / node.cpu - (node.memory - memory) / node.memory
        score += int((1 - abs(difference) / 2) * 100)
    return score


@rule
def _add_spread_scores(workload: Record, zones: Table, shortlist: Table, feasible: int) -> None:
    """PodTopologySpread, for soft constraints. Domains are counted among feasible nodes."""
    zone_weight = host_weight = 0.0
    offset = 0.5  # halves round up
    if workload.soft_zone.max_skew > 0:
        domains = 0
        for i in range(feasible):
            zones[shortlist[shortlist[i].place].zone].scored = True
        for z in range(len(zones)):
            domains += zones[z].scored
        zone_weight = math.log(domains + 2)
        offset += workload.soft_zone.max_skew - 1
    if workload.soft_host.max_skew > 0:
        host_weight = math.log(feasible + 2)
        offset += workload.soft_host.max_skew - 1
    low, high = NEVER, 0
    for i in range(feasible):
        candidate = shortlist[shortlist[i].place]
        crowd = zones[candidate.zone].soft_count * zone_weight
        candidate.spread = int(crowd + candidate.siblings * host_weight + offset)
        low, high = min(low, candidate.spread), max(high, candidate.spread)
    for i in range(feasible):
        candidate = shortlist[shortlist[i].place]
        # Exact for integers this small, and quicker than an integer division.
        spread = int(100 * (high + low - candidate.spread) / high) if high > 0 else 100
        candidate.score += SPREAD_WEIGHT * spread


@rule
def _add_affinity_scores(c: State, w: int, shortlist: Table, feasible: int) -> None:
    """InterPodAffinity: a pod is drawn to the pods whose required affinity selects it."""
    low, high = NEVER, 0
    for i in range(feasible):
        candidate = shortlist[shortlist[i].place]
        candidate.spread = seekers_near(c, w, signed(candidate.node))
        low, high = min(low, candidate.spread), max(high, candidate.spread)
    for i in range(feasible if high > low else 0):
        candidate = shortlist[shortlist[i].place]
        candidate.score += AFFINITY_WEIGHT * int(100 * ((candidate.spread - low) / (high - low)))
