"""A node's life: launch or refusal, boot, drain and removal."""

from zonewise.envs.core.aws.reservations import has_reservation, instance_price, is_reserved
from zonewise.envs.core.aws.subnets import attach, detach
from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.kubernetes.placement import note_suitable
from zonewise.envs.core.kubernetes.pods import (
    add_pod,
    evict_pod,
    evictions_allowed,
    retry_addresses,
)
from zonewise.envs.core.kubernetes.scheduler import bind_pending
from zonewise.envs.core.kubernetes.terms import start_tallies
from zonewise.envs.core.state.arithmetic import draw, signed, ticks_in
from zonewise.envs.core.state.arrays import Record, State
from zonewise.envs.core.state.codes import (
    BOOTING,
    CORDONED,
    DRAINING,
    FAILING,
    FREE,
    NEVER,
    NONE,
    READY,
    WARMING,
)
from zonewise.envs.core.state.node_sets import (
    enter_sets,
    note_pod_event,
    place_of,
    set_phase,
    take_first,
    words,
)

BACK_OFF_RESET_SECONDS = 3 * 3600
REGISTRATION_SECONDS = 900  # after which both autoscalers give a node up


@rule
def launch(c: State, p: int, s: int, option: int, fargate_workload: int) -> int:
    """Ask EC2 or Fargate for a node. Returns its slot, or NONE if it is refused at once."""
    subnet, tick = c.subnets[s], c.clock.tick
    reserved = has_reservation(c, p, subnet.zone, option)
    sold_out = fargate_workload == NONE and c.offerings[subnet.zone, option].out_until > tick
    sold_out &= not reserved
    if subnet.free == 0:
        subnet.refused_at = tick
    if subnet.free == 0 or (sold_out and c.settings.failure_delay == 0):
        _note_refusal(c, subnet.zone, option, subnet.free > 0)
        return NONE
    n = 0
    while c.nodes[n].phase != FREE:
        n += 1
    node = c.nodes[n]
    node.pool, node.subnet, node.option, node.fargate_workload = p, s, option, fargate_workload
    node.phase = FAILING if sold_out else BOOTING
    node.due = tick + (c.settings.failure_delay if sold_out else c.pools[p].boot_time)
    zone = c.zones[subnet.zone]
    if not zone.up:  # the node never joins, and that is how the outage becomes known
        zone.noticed_at = min(zone.noticed_at, tick + ticks_in(c.settings, REGISTRATION_SECONDS))
        node.phase, node.due = FAILING, min(zone.noticed_at, zone.down_until)
    node.cpu = node.memory = node.max_pods = 0
    word, bit = place_of(n)
    c.sets[word].reserved |= bit * reserved
    if c.settings.any_terms:
        start_tallies(c, n)
    enrol(c, n)
    if not c.pools[p].karpenter_rule:
        c.clock.last_launch = tick
    c.meters.launches += node.phase == BOOTING
    return n


@rule
def enrol(c: State, n: int) -> None:
    """Complete a node whose pool, subnet, option and phase are set, and add it to the totals."""
    node = c.nodes[n]
    subnet = c.subnets[node.subnet]
    node.zone = subnet.zone
    node.template = (node.pool * len(c.zones) + node.zone) * len(c.options) + node.option
    template = c.templates[node.template]
    node.vcpu = c.options[node.option].vcpu
    node.price = c.pools[node.pool].node_cost + instance_price(c, n)
    if node.fargate_workload != NONE:
        pod = c.workloads[node.fargate_workload]
        node.cpu = node.vcpu = pod.fargate_cpu
        node.memory, node.max_pods, node.price = max(pod.memory, 1), 1, pod.fargate_price
    elif node.cpu == 0:  # a listed node may state its own allocatable
        node.cpu, node.memory, node.max_pods = template.cpu, template.memory, template.max_pods
    node.free_cpu = node.cpu - (template.cpu - template.free_cpu)
    node.free_memory = node.memory - (template.memory - template.free_memory)
    node.free_slots = node.max_pods - (template.max_pods - template.free_slots)
    node.address_pods, node.most_mean_pods = template.address_pods, template.most_mean_pods
    node.planned_cpu = node.planned_memory = node.planned_pods = 0
    node.served = node.short = node.on_trial = False
    node.replacement, node.unneeded_since = NONE, NEVER
    node.next_trial = node.next_review = node.declined_until = 0
    c.clock.slots = max(c.clock.slots, n + 1)
    enter_sets(c, n)
    note_suitable(c, n)
    _tally(c, n, 1)
    if node.phase >= BOOTING:
        attach(c, node)


@rule
def tend_nodes(c: State) -> None:
    """Finish the boots, failures, expiries and reclaims that are due, and retry for addresses.

    Nodes launched together may become Ready together, or so far apart that the scheduler fills
    each before it sees the next. Recordings show both.
    """
    arrived, apart = 0, False
    for word in range(words(c)):
        members, c.sets[word].watched = c.sets[word].watched, 0
        while members:
            n, members = take_first(word, members)
            node = c.nodes[n]
            busy = (node.due != NEVER) | node.short | (node.starved > 0) | (node.phase == DRAINING)
            if (busy | (node.fargate_workload != NONE)) and node.phase != FREE:
                c.sets[word].watched |= place_of(n)[1]
                if node.phase == BOOTING and node.due <= c.clock.tick and c.clock.stage != WARMING:
                    arrived += 1
                    apart = draw(c.clock, 2) == 0 if arrived == 2 else apart
                    if apart:
                        bind_pending(c)
                _tend(c, n)


@rule
def _tend(c: State, n: int) -> None:
    node = c.nodes[n]
    if node.due <= c.clock.tick:
        if node.phase == BOOTING:
            _become_ready(c, n)
        elif READY <= node.phase <= CORDONED:
            start_drain(c, n)  # expiry waits for no budget and no replacement
        else:
            if node.phase == FAILING:
                _note_refusal(c, node.zone, node.option, True)
            remove_node(c, n)
    if node.phase >= BOOTING and (node.short or node.starved > 0):
        retry_addresses(c, n)
    if node.phase >= READY and node.fargate_workload != NONE and node.pods == 0:
        remove_node(c, n)
    c.clock.drain_due |= node.phase == DRAINING


@rule
def start_drain(c: State, n: int) -> None:
    set_phase(c, n, DRAINING)
    node = c.nodes[n]
    node.replacement, c.clock.drain_due = NONE, True
    node.due = min(c.clock.tick + c.pools[node.pool].drain_time, NEVER)


@small_rule
def is_held(c: State, node: Record, placed: Record, hold: int) -> bool:
    """Is the youngest of these pods younger than `hold`? None is younger than the node's quiet."""
    return bool(c.clock.tick - min(signed(placed.since), signed(node.last_event)) < hold)


@rule
def evict_from_draining(c: State) -> None:
    """Evict as many pods as their disruption budgets allow."""
    for word in range(words(c)):
        members = c.sets[word].closed
        while members:
            n, members = take_first(word, members)
            residents = c.nodes[n].residents if c.nodes[n].phase == DRAINING else 0
            for i in range(residents - 1, -1, -1):  # the list shrinks behind
                w = signed(c.residents[n, i])
                if is_held(c, c.nodes[n], c.placed[w, n], signed(c.workloads[w].hold)):
                    continue
                allowed = c.placed[w, n].starved + evictions_allowed(c.workloads[w])
                for _ in range(min(c.placed[w, n].count, allowed)):
                    evict_pod(c, w, n)


@rule
def remove_drained(c: State) -> None:
    for word in range(words(c)):
        members = c.sets[word].closed
        while members:
            n, members = take_first(word, members)
            if c.nodes[n].phase == DRAINING and c.nodes[n].pods == 0:
                remove_node(c, n)
    c.clock.drain_due = False


@rule
def remove_node(c: State, n: int) -> None:
    """The node is gone, with any pods still on it."""
    node = c.nodes[n]
    while node.pods > 0:
        evict_pod(c, signed(c.residents[n, node.residents - 1]), n)
    if node.phase <= BOOTING:
        _release_replaced(c, n, READY)
    c.meters.unused_launches += node.phase >= BOOTING and not node.served
    if node.phase >= BOOTING:
        detach(c, node)
    _tally(c, n, -1)
    set_phase(c, n, FREE)
    word, bit = place_of(n)
    c.sets[word].held &= ~bit
    c.sets[word].reserved &= ~bit
    while c.clock.slots > 0 and c.nodes[c.clock.slots - 1].phase == FREE:
        c.clock.slots -= 1


@rule
def _become_ready(c: State, n: int) -> None:
    node = c.nodes[n]
    node.due = _expiry(c, c.pools[node.pool])
    set_phase(c, n, READY)
    note_pod_event(c, n)
    c.zones[node.zone].ready_cpu += node.cpu
    _release_replaced(c, n, DRAINING)
    w = node.fargate_workload
    if w != NONE and c.workloads[w].bound < c.workloads[w].created:
        add_pod(c, w, n)  # Fargate bypasses the scheduler


@small_rule
def _expiry(c: State, pool: Record) -> int:
    """When a node that is Ready now expires. A warm start's nodes are of all ages."""
    if pool.lifetime == NEVER:
        return NEVER
    left = max(1, pool.lifetime - pool.boot_time)
    due = c.clock.tick + (1 + draw(c.clock, left) if c.clock.stage == WARMING else left)
    return int(due) if due < c.settings.ticks else NEVER  # or it would be watched in vain


@rule
def _release_replaced(c: State, n: int, phase: int) -> None:
    """Move on the nodes that were cordoned to wait for node `n`."""
    for word in range(words(c)):
        members = c.sets[word].closed
        while members:
            old, members = take_first(word, members)
            if c.nodes[old].phase == CORDONED and c.nodes[old].replacement == n:
                if phase == DRAINING:
                    start_drain(c, old)
                else:
                    set_phase(c, old, phase)
                    c.nodes[old].replacement = NONE


@rule
def _tally(c: State, n: int, sign: int) -> None:
    node = c.nodes[n]
    pool, zone = c.pools[node.pool], c.zones[node.zone]
    pool.vcpu += sign * node.vcpu
    if is_reserved(c, n):
        c.offerings[node.zone, node.option].reserved -= sign
        c.clock.priced_pool = NONE
    if node.phase >= BOOTING:
        pool.nodes += sign
        zone.vcpu += sign * node.vcpu
        c.fleet.allocatable_cpu += sign * node.cpu
        c.fleet.requested_cpu += sign * (node.cpu - node.free_cpu)
        c.pool_zones[node.pool, node.zone].vcpu += sign * node.vcpu
        c.pool_zones[node.pool, node.zone].nodes += sign
        c.offering_nodes[node.zone, node.option] += sign * (node.fargate_workload == NONE)
    if node.phase >= READY:
        zone.ready_cpu += sign * node.cpu


@rule
def _note_refusal(c: State, z: int, option: int, for_capacity: bool) -> None:
    offering, tick = c.offerings[z, option], c.clock.tick
    c.zones[z].refused_at = tick
    c.meters.refused_launches += 1
    if for_capacity:
        if tick - offering.refused_at > ticks_in(c.settings, BACK_OFF_RESET_SECONDS):
            offering.refusals = 0
        offering.refusals += 1
        offering.refused_at = offering.troubled_at = tick
        c.clock.priced_pool = NONE
