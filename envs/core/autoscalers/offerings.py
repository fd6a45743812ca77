"""Trying each offering on the unplaced pods, to find the legal actions and what each would do."""

import numpy as np

from zonewise.envs.core.autoscalers.disruption import is_at_maximum
from zonewise.envs.core.autoscalers.packing import spread_limits
from zonewise.envs.core.aws.price_list import list_prices, template_at
from zonewise.envs.core.compiler.jit import rule, small_rule, wide
from zonewise.envs.core.kubernetes.placement import suits, zone_room
from zonewise.envs.core.kubernetes.terms import (
    add_to_trial,
    clear_trial,
    keep_within_limits,
    trial_room,
)
from zonewise.envs.core.state.arithmetic import ceil_div, pods_that_fit, signed
from zonewise.envs.core.state.arrays import Record, State, Table
from zonewise.envs.core.state.codes import (
    CPU,
    EVEN_VALUE,
    FREE_CPU,
    FREE_MEMORY,
    FREE_SLOTS,
    LEGAL,
    MEMORY,
    NEVER,
    NONE,
    PODS,
    PREFERRED_VALUE,
    PRICE,
    PROVISION,
    REPLACE,
    REVIEW,
    SPOT,
    VALUE,
    VCPU,
)

WINDOW = 32  # workloads that a survey packs; a launch itself is filled from the whole queue
SPOT_TO_SPOT_CHOICES = 15  # cheaper types that Karpenter wants before it swaps one spot node
GIB = 2.0**30


@rule
@wide
def survey(c: State, p: int, decision: int) -> bool:
    """Fill in `fit` and `legal` for a decision about pool `p`. Is any launch legal?"""
    pool = c.pools[p]
    unplaced, has_preferences = 0, False
    for i in range(c.clock.queued if decision != REVIEW else 0):
        if decision == REPLACE or c.may_use[c.queue[i], p]:
            workload = c.workloads[c.queue[i]]
            unplaced += workload.unplaced
            has_preferences |= workload.unplaced > 0 and spread_limits(workload, True) != (0, NEVER)
    if pool.static or (
        unplaced + c.clock.claims_left == 0 and (decision != REVIEW or pool.fargate)
    ):
        return False
    c.fit[PODS:] = 0
    c.legal[:] = False
    c.legal[-1] = True  # waiting
    if pool.fargate:
        return _survey_fargate(c, p)
    list_prices(c, p)
    if is_at_maximum(c, p) or (decision == REVIEW and pool.wanted_pods == 0):
        return False
    any_legal = False
    for z in range(len(c.zones)):
        if c.zones[z].live and c.pool_zones[p, z].allowed:
            _mark_on_offer(c, p, z)
            if decision == REVIEW and c.clock.takes_burstable:  # but a review is the agent's
                for o in range(len(c.options)):
                    c.fit[LEGAL, z, o] *= not template_at(c, p, z, o).shunned
            if decision != REVIEW:
                _pack_zone(c, p, z, False)
            if decision == PROVISION and has_preferences:
                _pack_zone(c, p, z, True)
            elif decision != REVIEW:
                _add(c.fit[PREFERRED_VALUE, z], c.fit[VALUE, z], 1, NEVER)
            any_legal |= _mark_legal(c, p, z, decision, unplaced) or c.clock.claims_left > 0
    return any_legal


@rule
def next_fargate_pod(c: State, p: int) -> int:
    """The workload whose pod a decision on Fargate pool `p` is about."""
    for i in range(c.clock.queued):
        workload = c.workloads[c.queue[i]]
        affordable = c.pools[p].vcpu + workload.fargate_cpu <= c.pools[p].limit
        if workload.fargate_pool == p and workload.unplaced > 0 and affordable:
            for s in range(len(c.subnets)):
                if _is_open(c, p, s) and c.replicas[c.queue[i], c.subnets[s].zone].feasible:
                    return int(c.queue[i])
    return NONE


@rule
def even_room(workload: Record, zones: Table, z: int) -> int:
    """Replicas that a zone can still take within an even share. Outdated ones are leaving."""
    usable = 0
    for y in range(len(zones)):
        usable += zones[y].feasible
    share = ceil_div(workload.wanted, max(usable, 1))
    return int(max(0, share - zones[z].planned + zones[z].outdated))


@rule
def _is_open(c: State, p: int, s: int) -> bool:
    return bool(c.pool_subnets[p, s] & (c.subnets[s].refused_at != c.clock.tick))


@rule
@wide
def _pack_zone(c: State, p: int, z: int, soft_is_hard: bool) -> None:
    """Pack the queue onto a trial node of each option, as `packing.fill` would."""
    fit, room, options = c.fit, c.trial_room, len(c.options)
    first = (p * len(c.zones) + z) * options
    cpu, memory, slots, pods = room[FREE_CPU], room[FREE_MEMORY], room[FREE_SLOTS], c.trial_pods
    for o in range(options):
        cpu[o], memory[o] = c.new_room[FREE_CPU, p, z, o], c.new_room[FREE_MEMORY, p, z, o]
    for o in range(options):
        slots[o] = c.new_room[FREE_SLOTS, p, z, o] * fit[LEGAL, z, o]
    _clear_trials(c, c.trial_tallies)
    packed = 0
    for i in range(c.clock.queued):
        w = c.queue[i]
        workload, zones = c.workloads[w], c.replicas[w]
        most = zone_room(workload, zones, z, workload.zone_skew, workload.host_limit)
        if most == 0 or not c.may_use[w, p]:
            continue
        if soft_is_hard:
            # Karpenter pins a spread pod to its emptiest zone, whatever the maxSkew.
            zone_skew, host_limit = spread_limits(workload, True)
            most = zone_room(workload, zones, z, min(zone_skew, 1), min(most, host_limit))
        eligible, taken = c.eligible[w, first : first + options], 0
        for o in range(options):
            limit = min(most * suits(eligible[o]), slots[o])
            pods[o] = fitting = pods_that_fit(c, w, limit, cpu[o], memory[o])
            taken += fitting
        if workload.terms:
            taken = _keep_to_terms(c, w, first)
        _add(cpu, pods, -workload.cpu, NEVER)
        _add(memory, pods, -workload.memory, NEVER)
        _add(slots, pods, -1, NEVER)
        if soft_is_hard:
            _add(fit[PREFERRED_VALUE, z], pods, workload.price, NEVER)
        else:
            _add(fit[PODS, z], pods, 1, NEVER)
            _add(fit[CPU, z], pods, workload.cpu * 1e-3, NEVER)
            _add(fit[MEMORY, z], pods, workload.memory * (1 / GIB), NEVER)
            _add(fit[VALUE, z], pods, workload.price, NEVER)
            _add(fit[EVEN_VALUE, z], pods, workload.price, even_room(workload, zones, z))
        workload.helpable |= taken > 0
        packed += taken > 0 or packed > 0  # pods that nothing takes do not use up the window
        if packed == WINDOW:
            break


@small_rule
def _clear_trials(c: State, added: Table) -> None:
    for w in c.queue[: c.clock.queued * c.settings.any_terms]:
        clear_trial(c, w, added)


@rule
def _keep_to_terms(c: State, w: int, first: int) -> int:
    """Lower `trial_pods` to what the workload's terms allow, and return their sum."""
    pods, taken = c.trial_pods, 0
    for o in range(len(pods)):
        if pods[o] > 0:
            pods[o] = fitting = trial_room(c, w, first + o, c.trial_tallies, o, int(pods[o]))
            add_to_trial(c, w, c.trial_tallies, o, fitting)
            taken += fitting
    return taken


@small_rule
@wide
def _add(totals: Table, pods: Table, each: float, at_most: int) -> None:
    for o in range(len(pods)):
        totals[o] += min(pods[o], at_most) * each


@rule
@wide
def _mark_on_offer(c: State, p: int, z: int) -> None:
    """In the pool, and within its limits."""
    vcpu_left = np.float32((c.pools[p].limit - c.pools[p].vcpu) * 1e-3)
    legal, vcpu, on_offer = c.fit[LEGAL, z], c.fit[VCPU, z], c.on_offer[z]
    for o in range(len(legal)):
        legal[o] = on_offer[o] & (vcpu[o] <= vcpu_left)
    if c.pools[p].terms:
        keep_within_limits(c, p, legal)


@rule
@wide
def _mark_legal(c: State, p: int, z: int, decision: int, unplaced: int) -> bool:
    """Of those on offer, keep the ones that serve the decision, in each subnet that is open."""
    legal, pods, price = c.fit[LEGAL, z], c.fit[PODS, z], c.fit[PRICE, z]
    options = len(legal)
    fewest = 1 if decision == PROVISION else unplaced if decision == REPLACE else 0
    cap = np.float32(c.pools[p].node_cost + c.clock.price_cap if decision == REPLACE else np.inf)
    is_open, count = False, 0
    for s in range(len(c.subnets)):
        is_open |= (c.subnets[s].zone == z) & _is_open(c, p, s)
    for o in range(options):
        serves = (legal[o] > 0) & (pods[o] >= fewest) & (price[o] < cap) & is_open
        legal[o] = serves
        count += serves
    for s in range(len(c.subnets)):
        if (c.subnets[s].zone == z) & _is_open(c, p, s):
            actions = c.legal[s * options : (s + 1) * options]
            for o in range(options):
                actions[o] = legal[o] > 0
    return count > 0


@rule
def might_replace(c: State, p: int) -> bool:
    """A quick test that spares most surveys: could any cheaper node take the whole queue?"""
    cpu, memory = queued_requests(c)
    for z in range(len(c.zones)):
        might = zone_takes_queue(c, z) and _zone_has_cheaper(c, p, z, cpu, memory)
        for o in range(len(c.options) if might else 0):
            if _is_cheaper_and_holds(c, p, z, o, cpu, memory) and takes_queue(c, p, z, o):
                return True
    return False


@small_rule
def cheaper_node_holds(c: State, p: int, cpu: int, memory: int) -> bool:
    z = 0
    while z < len(c.zones) and not _zone_has_cheaper(c, p, z, cpu, memory):
        z += 1
    return z < len(c.zones)


@rule
@wide
def _zone_has_cheaper(c: State, p: int, z: int, cpu: int, memory: int) -> bool:
    found = False
    for o in range(len(c.options)):
        found |= _is_cheaper_and_holds(c, p, z, o, cpu, memory)
    return found


@small_rule
def _is_cheaper_and_holds(c: State, p: int, z: int, o: int, cpu: int, memory: int) -> bool:
    offering, room = c.offerings[z, o], c.new_room
    holds = (room[FREE_CPU, p, z, o] >= cpu) & (room[FREE_MEMORY, p, z, o] >= memory)
    return bool(holds & ((offering.price < c.clock.price_cap) | (offering.reserved > 0)))


@small_rule
def queued_requests(c: State) -> tuple[int, int]:
    """The CPU and memory of the unplaced pods."""
    cpu = memory = 0
    for w in c.queue[: c.clock.queued]:
        cpu += c.workloads[w].unplaced * c.workloads[w].cpu
        memory += c.workloads[w].unplaced * c.workloads[w].memory
    return cpu, memory


@rule
def takes_queue(c: State, p: int, z: int, o: int) -> bool:
    """Would one new node take every unplaced pod, by every rule of placement?"""
    t = (p * len(c.zones) + z) * len(c.options) + o
    new = c.templates[t]
    cpu, memory, slots = signed(new.free_cpu), signed(new.free_memory), signed(new.free_slots)
    _clear_trials(c, c.trial_tallies[:, o : o + 1])
    for w in c.queue[: c.clock.queued]:
        workload = c.workloads[w]
        pods = signed(workload.unplaced)
        if pods == 0:
            continue
        cpu, memory = cpu - pods * workload.cpu, memory - pods * workload.memory
        slots -= pods
        if min(cpu, memory, slots) < 0 or not (suits(c.eligible[w, t]) and c.may_use[w, p]):
            return False
        if workload.terms:
            if trial_room(c, w, t, c.trial_tallies, o, pods) < pods:
                return False
            add_to_trial(c, w, c.trial_tallies, o, pods)
    return bool(new.allowed) and zone_takes_queue(c, z)


@small_rule
def zone_takes_queue(c: State, z: int) -> bool:
    """Would spread and volumes let one node in this zone take every unplaced pod?"""
    for w in c.queue[: c.clock.queued]:
        workload = c.workloads[w]
        room = zone_room(workload, c.replicas[w], z, workload.zone_skew, workload.host_limit)
        if room < workload.unplaced:
            return False
    return True


@rule
def has_spot_choices(c: State) -> bool:
    """Are enough spot types legal that swapping one spot node for another will not repeat?"""
    options, choices = len(c.options), 0
    for o in range(SPOT, options, 2):
        legal = False
        for z in range(len(c.zones)):
            legal |= c.fit[LEGAL, z, o] > 0
        choices += legal
    return choices >= SPOT_TO_SPOT_CHOICES


@rule
def _survey_fargate(c: State, p: int) -> bool:
    """One pod, and one action for each subnet: that of the first option."""
    w = next_fargate_pod(c, p)
    if w == NONE:
        return False
    workload, zones = c.workloads[w], c.replicas[w]
    workload.helpable = True
    for s in range(len(c.subnets)):
        z = c.subnets[s].zone
        if _is_open(c, p, s) and zones[z].feasible:
            c.legal[s * len(c.options)] = True
            c.fit[LEGAL, z, 0] = c.fit[PODS, z, 0] = 1
            c.fit[CPU, z, 0], c.fit[MEMORY, z, 0] = workload.cpu / 1000, workload.memory / GIB
            c.fit[VALUE, z, 0] = c.fit[PREFERRED_VALUE, z, 0] = workload.price
            c.fit[EVEN_VALUE, z, 0] = workload.price * min(1, even_room(workload, zones, z))
    return True
