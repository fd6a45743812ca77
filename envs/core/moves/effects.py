"""What a move would do to each part of the objective, from the plan that its trial left."""

import math

from zonewise.envs.core.aws.price_list import mean_pod, mean_pods_on, unstranded
from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.kubernetes.balance import replicas_over, vcpu_over
from zonewise.envs.core.kubernetes.placement import resource_room
from zonewise.envs.core.kubernetes.pods import eviction_cost, evictions_allowed
from zonewise.envs.core.kubernetes.routing import endpoints_needed, hangs_on_cpu
from zonewise.envs.core.state.arithmetic import signed
from zonewise.envs.core.state.arrays import Record, State
from zonewise.envs.core.state.codes import (
    CAPACITY,
    FULL_ADDRESSES,
    NONE,
    PRICE,
    RISK,
    SPOT,
    TROUBLE,
    VCPU,
)
from zonewise.envs.core.state.node_sets import place_of, take_first, words

BURST_MINUTES = 10  # of rising demand: the headroom that usually spares a launch
# Rounding up the endpoints of so few zones never costs so many replicas their hints.
SAFE_REPLICAS, SAFE_ZONES = 63, 10
MEMORY_HOURS = 3.0
PLACES = 4  # to spare for the largest pod, beyond which the scheduler's order hardly matters


@rule
def note_hinted_sizes(c: State) -> None:
    """Once for all moves. Workloads of one size lose or gain their hints together."""
    c.clock.hinted_sizes = 0
    for w in range(c.settings.workloads if c.situation.hinted_traffic > 0 else 0):
        if hangs_on_cpu(c.workloads[w]) and c.workloads[w].bound < SAFE_REPLICAS:
            c.clock.hinted_sizes |= place_of(signed(c.workloads[w].bound))[1]


@rule
def describe_move(c: State, p: int, m: int) -> None:
    move, seen = c.moves[m], c.situation
    z = NONE if move.option == NONE else c.subnets[move.subnet].zone
    _describe_leaving(c, p, m)
    _describe_replacement(c, m, z)
    _describe_pods(c, m, z)
    vcpu = 0.0 if z == NONE else c.fit[VCPU, z, move.option]
    move.replica_imbalance, move.pool_imbalance = imbalance_change(c, m, z, vcpu)
    _describe_zones(c, m, z, vcpu)

    # Waiting comes when demand rises past the headroom, at about this rate if there is none.
    waits = seen.rises * seen.boot_minutes * seen.wanted_waiting / seen.wanted_value
    burst = BURST_MINUTES * seen.rises + seen.wanted_value / seen.wanted_pods
    before, after = seen.headroom, max(seen.headroom + move.room, 0)
    move.shortfall = waits * (math.exp(-after / burst) - math.exp(-before / burst))
    move.tightening = (1 / (1 + after / burst) - 1 / (1 + before / burst)) * burst
    move.restlessness = recent_moves_cost(c, p) / max(seen.bill, 1e-3)
    move.room *= c.clock.unit_price
    move.tightening *= c.clock.unit_price


@small_rule
def recent_moves_cost(c: State, p: int) -> float:
    """USD an hour. It grows where demand or the scheduler keeps undoing the moves."""
    hours = (c.clock.tick - c.pools[p].moved_at) * c.settings.tick_seconds / 3600
    return float(c.pools[p].moved_cost * math.exp(-hours / MEMORY_HOURS))


@small_rule
def _describe_leaving(c: State, p: int, m: int) -> None:
    move, pod = c.moves[m], mean_pod(c.pools[p])
    mean_value = c.situation.wanted_value / c.situation.wanted_pods
    move.one, move.merges, move.quiet_minutes = 1, math.log2(move.count), 1e9
    move.price = move.old_share = move.room = move.risk = move.to_spot = move.starved_pods = 0
    for i in range(move.count):
        node = c.nodes[move.nodes[i]]
        move.price += node.price
        move.old_share = min(move.old_share + _zone_share(c, node.vcpu * 1e-3), 1)
        move.room -= mean_value * unstranded(mean_pods_on(node, pod))
        move.risk -= node.price * reclaim_rate(c.offerings[node.zone, node.option].risk)
        move.to_spot -= node.price * (node.option % 2 == SPOT)
        move.starved_pods += node.starved
        quiet = (c.clock.tick - node.last_event) * c.settings.tick_seconds / 60
        move.quiet_minutes = min(move.quiet_minutes, quiet)
    move.saving = move.price


@small_rule
def _describe_replacement(c: State, m: int, z: int) -> None:
    move = c.moves[m]
    move.replaces = z != NONE
    move.crosses = move.trouble = move.address_share = move.zone_share = 0
    if z != NONE:
        fit = c.fit[:, z, move.option]
        move.crosses = z != c.nodes[move.nodes[0]].zone
        move.saving -= fit[PRICE]
        move.room += fit[CAPACITY]
        move.risk += fit[PRICE] * reclaim_rate(fit[RISK])
        move.to_spot += move.price * (move.option % 2 == SPOT)
        move.trouble = fit[TROUBLE]
        move.address_share = fit[FULL_ADDRESSES] / c.subnet_situation[move.subnet].free
        move.zone_share = min(_zone_share(c, fit[VCPU]), 1)


@small_rule
def _zone_share(c: State, vcpu: float) -> float:
    return float(vcpu * c.situation.zones / c.situation.wanted_vcpu)


@small_rule
def _describe_pods(c: State, m: int, z: int) -> None:
    """The queue has each workload of the leaving nodes, largest first."""
    move, weight = c.moves[m], c.situation.imbalance_weight
    move.pods = move.value = move.spilled = move.eviction_cost = move.drain_rounds = 0
    move.unevenness = move.stranding = 0
    for w in c.queue[: c.clock.queued]:
        workload, zones = c.workloads[w], c.replicas[w]
        pods = 0
        for i in range(move.count):
            pods += signed(c.placed[w, move.nodes[i]].count)
        if move.spilled == 0 and pods > workload.unplaced:
            move.stranding = 1 - _places_left(c, w) / PLACES
        move.pods += pods
        move.value += pods * workload.price * c.clock.unit_price
        move.spilled += (pods - workload.unplaced) * workload.price
        move.eviction_cost += pods * eviction_cost(workload)
        if workload.guarded:
            move.drain_rounds = max(move.drain_rounds, pods / max(evictions_allowed(workload), 1))
        before = after = 0.0
        for y in range(len(zones)):
            before += zones[y].bound ** 2
            after += (zones[y].planned + workload.unplaced * (y == z)) ** 2
        even = workload.bound**2 / c.situation.zones
        change = math.sqrt(max(after - even, 0) + 1) - math.sqrt(max(before - even, 0) + 1)
        move.unevenness += change * workload.price * weight


@small_rule
def _places_left(c: State, w: int) -> int:
    """For more replicas on the Ready nodes, once the plan is carried out. At most `PLACES`."""
    places = 0
    for word in range(words(c)):
        members = c.sets[word].ready & c.roomy[word, w] & c.suitable[word, w]
        while members and places < PLACES:
            n, members = take_first(word, members)
            places += resource_room(c, w, n, (PLACES - places) * (not c.nodes[n].on_trial))
    return places


@small_rule
def _describe_zones(c: State, m: int, z: int, vcpu: float) -> None:
    """Smooth measures of how level the zones are, which see a skew before the objective does."""
    move, seen = c.moves[m], c.situation
    added = cluster_vcpu = 0.0
    for y in range(len(c.zones)):
        added += _vcpu_change(c, move, y, z, vcpu)
        cluster_vcpu += c.zone_situation[y].cluster_vcpu
    pool = cluster = thinning = 0.0
    for y in range(len(c.zones)):
        zone, change = c.zone_situation[y], _vcpu_change(c, move, y, z, vcpu)
        shift = (change - added / seen.zones) * zone.one
        lead, cluster_lead = zone.vcpu - zone.even_vcpu, zone.cluster_vcpu - zone.even_cluster_vcpu
        pool += abs(lead + shift) - abs(lead)
        cluster += (abs(cluster_lead + shift) - abs(cluster_lead)) / zone.even_cluster_vcpu
        thinning -= change * (1 - zone.headroom * seen.zones / (seen.headroom + 1e-6))
    price = c.settings.vcpu_price * seen.imbalance_weight
    move.tilt, move.thinning = pool * price, thinning * price
    move.hint_skew, move.traffic = cluster * seen.hinted_traffic, 0
    sizes, may_change = c.clock.hinted_sizes, len(c.zones) > SAFE_ZONES
    while sizes and not may_change:
        replicas, sizes = take_first(0, sizes)
        may_change = _loses_hints(c, move, z, vcpu, cluster_vcpu, added, replicas) != 0
    for w in range(c.settings.workloads if may_change and seen.hinted_traffic > 0 else 0):
        workload = c.workloads[w]
        if hangs_on_cpu(workload):
            loses = _loses_hints(c, move, z, vcpu, cluster_vcpu, added, signed(workload.bound))
            crossing = workload.wanted * workload.gb_per_hour * (1 - 1 / seen.zones)
            move.traffic += loses * crossing * c.settings.gb_price


@small_rule
def _loses_hints(
    c: State, move: Record, z: int, vcpu: float, cluster_vcpu: float, added: float, replicas: int
) -> int:
    """1 if a workload of so many replicas would, and -1 if it would gain them."""
    before = after = 0
    for y in range(len(c.zones)):
        here, change = c.zone_situation[y].cluster_vcpu, _vcpu_change(c, move, y, z, vcpu)
        before += endpoints_needed(here / cluster_vcpu * replicas)
        after += endpoints_needed((here + change) / max(cluster_vcpu + added, 1) * replicas)
    return int(after > replicas) - int(before > replicas)


@rule
def imbalance_change(c: State, m: int, z: int, vcpu: float) -> tuple[float, float]:
    """USD an hour for the replicas and for the pool, with a replacement of `vcpu` in zone `z`."""
    move, seen = c.moves[m], c.situation
    replicas = 0.0
    for w in c.queue[: c.clock.queued]:
        workload, zones = c.workloads[w], c.replicas[w]
        usable = before = after = 0
        for y in range(len(zones)):
            usable += zones[y].allowed & c.zones[y].live
            coming = zones[y].coming
            before = max(before, zones[y].bound + coming)
            after = max(after, zones[y].planned + coming + workload.unplaced * (y == z))
        over = replicas_over(after, workload.bound, usable)
        replicas += (over - replicas_over(before, workload.bound, usable)) * workload.price
    fullest = total = 0.0
    for y in range(len(c.zones)):
        here = c.zone_situation[y].vcpu + _vcpu_change(c, move, y, z, vcpu)
        fullest, total = max(fullest, here), total + here
    nodes = seen.nodes - move.count + (z != NONE)
    pool = vcpu_over(fullest, total, seen.zones, nodes)
    pool -= vcpu_over(seen.fullest_vcpu, seen.vcpu, seen.zones, seen.nodes)
    return replicas * seen.imbalance_weight, pool * c.settings.vcpu_price * seen.imbalance_weight


@small_rule
def _vcpu_change(c: State, move: Record, y: int, z: int, vcpu: float) -> float:
    change = vcpu * (y == z)
    for i in range(move.count):
        change -= c.nodes[move.nodes[i]].vcpu * 1e-3 * (c.nodes[move.nodes[i]].zone == y)
    return float(change)


@small_rule
def reclaim_rate(signal: float) -> float:
    """1 at the worst spot-capacity signal, and about nothing when it is calm."""
    share = signal / 8
    return (share * share * share) ** 2


@rule
def note_earlier_moves(c: State, sign: int) -> None:
    """Add to each zone's `coming` replicas, or take the same off again."""
    for word in range(words(c)):
        members = c.sets[word].closed
        while members:
            n, members = take_first(word, members)
            node = c.nodes[n]
            for w in c.residents[n, : node.residents * (node.replacement != NONE)]:
                c.replicas[w, c.nodes[node.replacement].zone].coming += sign * c.placed[w, n].count
                c.replicas[w, node.zone].coming -= sign * c.placed[w, n].count
