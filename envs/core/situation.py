"""Summing up, at a decision, what an operator could know about the pool concerned."""

import math

from zonewise.envs.core.autoscalers.offerings import GIB, next_fargate_pod
from zonewise.envs.core.aws.price_list import describe_offerings, mean_pod, mean_pods, mean_pods_on
from zonewise.envs.core.aws.subnets import addresses_for, free_for_pods
from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.kubernetes.placement import zone_room
from zonewise.envs.core.kubernetes.pods import ASSUMED_CPU, ASSUMED_MEMORY, eviction_cost
from zonewise.envs.core.kubernetes.routing import hangs_on_cpu, level_zones_give_hints
from zonewise.envs.core.state.arithmetic import signed
from zonewise.envs.core.state.arrays import State
from zonewise.envs.core.state.codes import (
    ADDRESSES,
    BOOTING,
    CAPACITY,
    FULL_ADDRESSES,
    NEVER,
    NONE,
    PODS,
    PRICE,
    PROVISION,
    REACH,
    READY,
    REPLACE,
    REVIEW,
    VCPU,
)

LEAST_VALUE = 1e-3  # USD an hour, less than any pod's price: keeps ratios finite in an empty pool


@rule
def describe(c: State, p: int, decision: int) -> None:
    _describe_pool(c, p, decision)
    for z in range(len(c.zones)):
        zone = c.zone_situation[z]
        zone.one = c.zones[z].live and c.pool_zones[p, z].allowed
        zone.free = zone.nodes = zone.vcpu = zone.cluster_vcpu = zone.headroom = 0
        zone.lacking = zone.crowding = zone.takeable_value = 0
        zone.leading = zone.trailing = zone.best_free = 0
    for s in range(len(c.subnets)):
        subnet = c.subnet_situation[s]
        subnet.one = c.pool_subnets[p, s] and c.zones[c.subnets[s].zone].live
        subnet.free, subnet.starved_pods = free_for_pods(c, s) * subnet.one, 0
    _describe_nodes(c, p)
    _describe_workloads(c, p, decision)
    _describe_zones(c)
    if c.pools[p].fargate:
        _describe_fargate(c, p)
    else:
        describe_offerings(c, p, decision)


@rule
def _describe_pool(c: State, p: int, decision: int) -> None:
    seen, pool, settings = c.situation, c.pools[p], c.settings
    minutes = settings.tick_seconds / 60
    seen.one, seen.hour = 1, c.clock.tick * minutes / 60 % 24
    seen.provision, seen.replace = decision == PROVISION, decision == REPLACE
    seen.review, seen.fargate = decision == REVIEW, pool.fargate
    seen.history, seen.karpenter_rule = settings.history, pool.karpenter_rule
    seen.grace_minutes, seen.node_cost = pool.grace * minutes, pool.node_cost
    seen.only_empty = pool.only_empty
    seen.recent_waiting = settings.history * c.fleet.recent_waiting / max(c.fleet.bill, LEAST_VALUE)
    seen.boot_minutes = pool.boot_time * minutes
    seen.failure_minutes = settings.failure_delay * minutes
    seen.imbalance_weight = settings.imbalance_weight
    seen.vcpu_limit = pool.limit / 1000
    seen.replaced_price = c.clock.replaced_price if decision == REPLACE else 0
    seen.wanted_pods = max(pool.wanted_pods, 1)
    seen.wanted_vcpu = max(pool.wanted_cpu, ASSUMED_CPU) / 1000
    seen.wanted_gib = max(pool.wanted_memory, ASSUMED_MEMORY) / GIB
    seen.wanted_value = value = max(pool.wanted_value, LEAST_VALUE)
    seen.wanted_waiting = max(pool.wanted_waiting, 0)
    known = settings.history and c.clock.tick > 0
    seen.recent_value = pool.recent_value if known else value
    seen.usual_value = pool.usual_value if known else value
    seen.peak_value = max(pool.peak_value, value) if known else value
    seen.rises, seen.churn = pool.rises * known, pool.churn * known
    seen.pod_vcpu = max(pool.value_times_cpu / value, ASSUMED_CPU) / 1000
    seen.spread_value = max(pool.spread_value, 0)


@rule
def _describe_nodes(c: State, p: int) -> None:
    seen, pod = c.situation, mean_pod(c.pools[p])
    mean_value = seen.wanted_value / seen.wanted_pods
    busy_since = c.clock.tick - c.pools[p].grace
    bill = capacity = headroom = booting = replaced = busy = 0.0
    starved = held = last_event = free_cpu = free_memory = all_cpu = all_memory = 0
    for n in range(c.clock.slots):
        node = c.nodes[n]
        if node.phase < BOOTING:
            continue
        subnet, zone = c.subnet_situation[node.subnet], c.zone_situation[node.zone]
        subnet.starved_pods += node.starved
        starved += signed(node.starved)
        held += node.addresses
        if node.phase == BOOTING and node.fargate_workload == NONE:
            pods = node.address_pods + node.planned_pods
            need = addresses_for(c.settings, c.options[node.option], node.max_pods, pods)
            subnet.free = max(0, subnet.free - (need - node.addresses))
        if node.on_trial:
            replaced += mean_value * mean_pods_on(node, pod)
            last_event = max(last_event, node.last_event)
        if node.phase > READY or node.on_trial:
            continue  # it is leaving
        zone.cluster_vcpu += node.vcpu * 1e-3
        if node.pool != p:
            continue
        whole = mean_value * mean_pods_on(node, pod)
        cpu, memory = node.free_cpu - node.planned_cpu, node.free_memory - node.planned_memory
        slots = min(node.free_slots, node.most_mean_pods - node.pods) - node.planned_pods
        spare = mean_value * int(mean_pods(pod, cpu, memory, slots))
        free_cpu, all_cpu = free_cpu + cpu, all_cpu + node.cpu
        free_memory, all_memory = free_memory + memory, all_memory + node.memory
        bill += node.price
        busy += node.price * (node.last_event > busy_since)
        capacity += whole
        headroom += spare
        zone.nodes += 1
        zone.vcpu += node.vcpu * 1e-3
        zone.headroom += spare
        booting += whole * (node.phase == BOOTING)
    seen.bill, seen.capacity, seen.headroom, seen.booting = bill, capacity, headroom, booting
    seen.cpu_used = 1 - free_cpu / max(all_cpu, 1)
    seen.memory_used = 1 - free_memory / max(all_memory, 1)
    seen.replaced_capacity, seen.busy_bill = replaced, busy
    seen.quiet_minutes = seen.replace * (c.clock.tick - last_event) * c.settings.tick_seconds / 60
    seen.starved_pods, seen.held_addresses = starved, held


@rule
def _describe_workloads(c: State, p: int, decision: int) -> None:
    seen = c.situation
    seen.hinted_traffic = seen.lost_traffic = seen.outdated_value = seen.eviction_cost = 0
    seen.unplaced_pods = seen.unplaced_value = seen.unplaced_waiting = seen.unplaced_surge = 0
    live = 0
    for z in range(len(c.zones)):
        live += c.zones[z].live
    for w in range(c.settings.workloads):
        workload = c.workloads[w]
        if hangs_on_cpu(workload) and level_zones_give_hints(workload.wanted, live):
            traffic = workload.wanted * workload.gb_per_hour * c.settings.gb_price
            seen.hinted_traffic += traffic
            if c.settings.history and not workload.hinted:
                seen.lost_traffic += traffic * workload.cross_zone_share
        if c.may_use[w, p]:
            seen.outdated_value += workload.outdated * workload.price
            _describe_spread(c, w)
    for i in range(c.clock.queued if decision != REVIEW else 0):
        w = c.queue[i]
        workload = c.workloads[w]
        if c.may_use[w, p] and workload.helpable:
            seen.unplaced_pods += workload.unplaced
            seen.unplaced_value += workload.unplaced * workload.price
            seen.unplaced_waiting += workload.unplaced * workload.waiting_price
            seen.eviction_cost += workload.unplaced * eviction_cost(workload)
            surge = min(workload.unplaced, workload.created - workload.wanted)
            seen.unplaced_surge += surge * workload.price
            for z in range(len(c.zones)):
                room = zone_room(workload, c.replicas[w], z, workload.zone_skew, NEVER)
                c.zone_situation[z].takeable_value += room * workload.price


@small_rule
def _describe_spread(c: State, w: int) -> None:
    """Add one workload to each zone's sums. Its outdated replicas are leaving, so do not lead."""
    workload, zones = c.workloads[w], c.replicas[w]
    usable, most, fewest = 0, 0, NEVER
    for z in range(len(zones)):
        is_usable, current = zones[z].allowed & c.zones[z].live, zones[z].bound - zones[z].outdated
        usable += is_usable
        most, fewest = max(most, current), min(fewest, current + NEVER * (not is_usable))
    even, value = workload.bound / max(usable, 1), workload.wanted * workload.price
    for z in range(len(zones)):
        zone, bound = c.zone_situation[z], zones[z].bound
        zone.lacking += workload.price * zones[z].allowed * max(0, math.floor(even) - bound)
        zone.crowding += workload.price * max(0, bound - math.ceil(even))
        zone.leading += value * (bound - zones[z].outdated == most)
        zone.trailing += value * (bound - zones[z].outdated == fewest)


@rule
def _describe_zones(c: State) -> None:
    seen = c.situation
    seen.zones = seen.nodes = seen.vcpu = seen.fullest_vcpu = 0
    seen.crowding = seen.free_addresses = 0
    for s in range(len(c.subnets)):
        free, zone = c.subnet_situation[s].free, c.zone_situation[c.subnets[s].zone]
        zone.free, zone.best_free = zone.free + free, max(zone.best_free, free)
        seen.free_addresses += free
    for s in range(len(c.subnets)):
        c.subnet_situation[s].best_free = c.zone_situation[c.subnets[s].zone].best_free
    live, cluster_vcpu = 0, 0.0
    for z in range(len(c.zones)):
        zone = c.zone_situation[z]
        seen.zones += zone.one
        seen.nodes += zone.nodes
        seen.vcpu += zone.vcpu
        seen.fullest_vcpu = max(seen.fullest_vcpu, zone.vcpu)
        seen.crowding += zone.crowding
        live += c.zones[z].live
        cluster_vcpu += zone.cluster_vcpu
    for z in range(len(c.zones)):
        zone = c.zone_situation[z]
        zone.even_vcpu, zone.even_cluster_vcpu = seen.vcpu / seen.zones, cluster_vcpu / live
        zone.wanted_value, zone.even_value = seen.wanted_value, seen.wanted_value / seen.zones
        zone.even_held = seen.held_addresses / seen.zones


@rule
def _describe_fargate(c: State, p: int) -> None:
    pod = c.workloads[next_fargate_pod(c, p)]
    c.fit[:PODS], c.clock.priced_pool = 0, NONE
    for z in range(len(c.zones)):
        c.fit[PRICE, z, 0], c.fit[VCPU, z, 0] = pod.fargate_price, pod.fargate_cpu / 1000
        c.fit[CAPACITY, z, 0] = pod.price
        c.fit[FULL_ADDRESSES, z, 0] = c.fit[ADDRESSES, z, 0] = c.fit[REACH, z, 0] = 1
