"""What a new node of each offering in a pool would cost and hold."""

import numpy as np

from zonewise.envs.core.aws.reservations import TOKEN_SHARE, has_reservation, lacks_reservation
from zonewise.envs.core.aws.subnets import addresses_for
from zonewise.envs.core.compiler.jit import inlined, rule, small_rule, wide
from zonewise.envs.core.state.arithmetic import signed
from zonewise.envs.core.state.arrays import Record, State
from zonewise.envs.core.state.codes import (
    ADDRESSES,
    CAPACITY,
    FREE_CPU,
    FREE_MEMORY,
    FREE_SLOTS,
    FULL_ADDRESSES,
    NONE,
    ON_DEMAND,
    PODS,
    PRICE,
    REACH,
    REVIEW,
    RISK,
    SPOT,
    TROUBLE,
    VALUE,
    VCPU,
    WARMING,
)

TROUBLE_SECONDS = 1800


@inlined
def template_at(c: State, p: int, z: int, option: int) -> Record:
    return c.templates[(p * len(c.zones) + z) * len(c.options) + option]


@small_rule
def may_launch(c: State, template: Record) -> bool:
    """Does its pool allow it, and would whoever is choosing take it?"""
    takes_burstable = c.clock.takes_burstable & (c.clock.stage != WARMING)  # all start alike
    return bool(template.allowed & (takes_burstable | (not template.shunned)))


@rule
def list_prices(c: State, p: int) -> None:
    """Fill in what changes only with the pool, the hour or a fault.

    An offering that was refused in this tick is not on offer, so the clock always moves.
    """
    if c.clock.priced_pool == p:
        return
    c.clock.priced_pool = p
    fit, options = c.fit, len(c.options)
    fading = c.settings.tick_seconds / TROUBLE_SECONDS
    for z in range(len(c.zones)):
        for o in range(options):
            template = template_at(c, p, z, o)
            offering, allowed = c.offerings[z, o], template.allowed
            trouble = max(0.0, 1 - (c.clock.tick - offering.troubled_at) * fading) * allowed
            if trouble > 0:
                c.clock.priced_pool = NONE  # it fades with each tick
            reserved = has_reservation(c, p, z, o)
            price = offering.price * (TOKEN_SHARE if reserved else 1.0)
            fit[PRICE, z, o] = (c.pools[p].node_cost + price) * allowed
            fit[VCPU, z, o] = c.options[o].vcpu * 1e-3 * allowed
            fit[REACH, z, o] = template.reach * allowed
            fit[RISK, z, o] = offering.risk * allowed
            fit[TROUBLE, z, o] = trouble * c.settings.history
            refused = offering.refused_at == c.clock.tick
            refused |= lacks_reservation(c, p, z, o)
            c.on_offer[z, o] = may_launch(c, template) & (not refused)
            c.full_pods[z, o] = NONE


@rule
def mean_pod(pool: Record) -> tuple[float, float]:
    """How many of the pool's mean pod fit in a millicore, and in a byte."""
    pods = max(pool.wanted_pods, 1)
    return pods / max(pool.wanted_cpu, pods), pods / max(pool.wanted_memory, pods)


@rule
def mean_pods(pod: tuple[float, float], cpu: float, memory: float, slots: float) -> float:
    """How many of them fit in this much room."""
    return max(0.0, min(cpu * pod[0], memory * pod[1], slots))


@small_rule
def mean_pods_on(node: Record, pod: tuple[float, float]) -> float:
    """How many of them a node holds when full."""
    return mean_pods(pod, node.cpu, node.memory, min(node.max_pods, node.most_mean_pods))


@small_rule
def unstranded(pods: float) -> float:
    """On average half a pod's room is stranded, which counts against small nodes."""
    return max(pods - 0.5, pods / 2)


@rule
@wide
def describe_offerings(c: State, p: int, decision: int) -> None:
    """What each would hold when full of the pool's mean pod, and the addresses it would take."""
    fit, room, pod = c.fit, c.new_room, mean_pod(c.pools[p])
    mean_value = c.situation.wanted_value / c.situation.wanted_pods
    full = c.trial_pods
    for z in range(len(c.zones)):
        cpu, memory, slots = room[FREE_CPU, p, z], room[FREE_MEMORY, p, z], room[FREE_SLOTS, p, z]
        capacity, value, on_offer = fit[CAPACITY, z], fit[VALUE, z], c.on_offer[z]
        changed = False
        for o in range(len(full)):
            full[o] = mean_pods(pod, cpu[o], memory[o], slots[o]) * on_offer[o]
        for o in range(len(full) if c.settings.resources else 0):
            full[o] = min(full[o], template_at(c, p, z, o).most_mean_pods)
        for o in range(len(full)):
            capacity[o] = max(mean_value * unstranded(full[o]), value[o])
            changed |= np.int32(full[o]) != c.full_pods[z, o]
        for o in range(len(full) if changed else 0):
            if int(full[o]) != c.full_pods[z, o]:
                c.full_pods[z, o] = full[o]
                fit[FULL_ADDRESSES, z, o] = _addresses(c, template_at(c, p, z, o), o, int(full[o]))
        for o in range(len(full)):  # a node launched ahead is meant to fill
            fit[ADDRESSES, z, o] = fit[FULL_ADDRESSES, z, o]
    for t in range(len(full) // 2 if decision != REVIEW else 0):
        _describe_addresses(c, p, t)


@small_rule
def _describe_addresses(c: State, p: int, instance_type: int) -> None:
    """With the pods that it would take now. A type's offerings mostly take as many."""
    last, addresses = (NONE, NONE), 0
    for z in range(len(c.zones)):
        for o in (2 * instance_type + SPOT, 2 * instance_type + ON_DEMAND):
            new, pods = template_at(c, p, z, o), int(c.fit[PODS, z, o])
            if pods > 0:
                holds = (signed(new.max_pods), pods + new.address_pods)
                if holds != last:
                    last, addresses = holds, _addresses(c, new, o, pods)
                c.fit[ADDRESSES, z, o] = addresses


@rule
def _addresses(c: State, new: Record, o: int, pods: int) -> int:
    if not new.allowed:
        return 0
    return addresses_for(c.settings, c.options[o], int(new.max_pods), pods + new.address_pods)
