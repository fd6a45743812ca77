"""A planner's working copy: nodes that do not exist yet, and the pods that it has dealt to them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.core.autoscalers.disruption import is_at_maximum
from zonewise.envs.core.aws.price_list import may_launch
from zonewise.envs.core.aws.reservations import lacks_reservation
from zonewise.envs.core.compiler.jit import rule, small_rule, wide
from zonewise.envs.core.kubernetes.placement import pinned_room, suits
from zonewise.envs.core.kubernetes.spread import within_skew
from zonewise.envs.core.kubernetes.terms import (
    add_to_trial,
    keep_within_limits,
    terms_of,
    trial_room,
)
from zonewise.envs.core.state import records
from zonewise.envs.core.state.arithmetic import pods_that_fit, signed
from zonewise.envs.core.state.arrays import State, Table
from zonewise.envs.core.state.codes import BY_HOST, NONE, READY, REQUEST
from zonewise.envs.core.state.records import INT, record

# A node that exists, a new one of a known template, or a claim that may become one of several.
HOST = record(
    node=INT,  # its slot, or NONE
    template=INT,
    pool=INT,
    zone=INT,  # NONE while a claim may go to several
    cpu=INT,  # that the dealt pods request
    memory=INT,
    pods=INT,
    candidates=INT,  # entries of its row of `candidates`
)
TALLY = record(hosts=INT, first_new=INT, queued=INT, turn=INT, random=INT, overflowed=INT)


class Draft(NamedTuple):
    """Scratch for one cluster at a time. The rules call it `d`."""

    tally: Table  # (1,)
    hosts: Table  # (hosts,)
    dealt: NDArray[np.int16]  # (hosts, workloads) replicas
    added: NDArray[np.int64]  # (tallies, hosts + 1) by the dealt pods. The last stays empty.
    order: NDArray[np.int64]  # (hosts,)
    candidates: NDArray[np.int32]  # (hosts, offerings) the templates that a claim may become
    room: NDArray[np.int32]  # (hosts, zones) replicas of the workload being dealt
    queue: NDArray[np.int64]  # (workloads,)
    left: NDArray[np.int64]  # (workloads,) replicas that have no host
    takes: NDArray[np.int64]  # (workloads,) of those, how many are being considered
    replicas: Table  # (workloads, zones) as in the state, with the dealt pods in `planned`
    vcpu_left: NDArray[np.int64]  # (pools,) millicores under its limit
    available: NDArray[np.bool_]  # (templates,) the planner would try to launch it now
    sizes: NDArray[np.int64]  # (zones,) of similar node groups


def new_draft(batch: State, hosts: int, with_candidates: bool) -> Draft:
    (_, workloads, zones), templates = batch.replicas.shape, batch.templates.shape[1]
    return Draft(
        tally=np.zeros(1, TALLY),
        hosts=np.zeros(hosts, HOST),
        dealt=np.zeros((hosts, workloads), np.int16),
        added=np.zeros((batch.tallies.shape[2], hosts + 1), np.int64),
        order=np.zeros(hosts, np.int64),
        candidates=np.zeros((hosts, batch.offerings[0].size * with_candidates), np.int32),
        room=np.zeros((hosts, zones), np.int32),
        queue=np.zeros(workloads, np.int64),
        left=np.zeros(workloads, np.int64),
        takes=np.zeros(workloads, np.int64),
        replicas=np.zeros((workloads, zones), records.REPLICAS),
        vcpu_left=np.zeros(batch.pools.shape[1], np.int64),
        available=np.zeros(templates, np.bool_),
        sizes=np.zeros(zones, np.int64),
    )


@rule
@wide
def open_host(d: Draft, node: int, template: int, pool: int, zone: int) -> int:
    """With no row left, the last is used again, and the plan is void."""
    tally = d.tally[0]
    tally.overflowed |= tally.hosts == len(d.hosts)
    h = min(tally.hosts, len(d.hosts) - 1)
    host, tally.hosts = d.hosts[h], h + 1
    host.node, host.template, host.pool, host.zone = node, template, pool, zone
    host.cpu = host.memory = host.pods = host.candidates = 0
    d.dealt[h] = d.added[:, h] = 0
    return int(h)


@small_rule
def room_on(c: State, d: Draft, h: int, template: int, w: int) -> int:
    """Replicas that a host could take as this template, by its labels, taints and resources."""
    host = d.hosts[h]
    if not suits(c.eligible[w, template]):
        return 0
    if host.node == NONE:
        new = c.templates[template]
        slots, cpu, memory = new.free_slots, new.free_cpu, new.free_memory
    else:
        node = c.nodes[host.node]
        slots, cpu, memory = node.free_slots, node.free_cpu, node.free_memory
        if node.phase > READY or c.workloads[w].terms:  # the core's plan has put those that fit
            return 0
    pods = pods_that_fit(c, w, slots - host.pods, cpu - host.cpu, memory - host.memory)
    return trial_room(c, w, template, d.added, h, pods) if c.workloads[w].terms and pods else pods


@small_rule
def room_on_new(c: State, d: Draft, template: int, w: int) -> int:
    new, suited = c.templates[template], suits(c.eligible[w, template])
    pods = pods_that_fit(c, w, new.free_slots * suited, new.free_cpu, new.free_memory)
    if c.workloads[w].terms and pods:
        return trial_room(c, w, template, d.added, len(d.hosts), pods)
    return pods


@rule
def charge(c: State, d: Draft, h: int, w: int, pods: int) -> None:
    """Take some replicas' requests out of a host's room."""
    host = d.hosts[h]
    host.pods += pods
    host.cpu += pods * c.workloads[w].cpu
    host.memory += pods * c.workloads[w].memory
    add_to_trial(c, w, d.added, h, pods)


@rule
def copy_zones(c: State, d: Draft, w: int) -> None:
    """Both autoscalers judge one pod at a time, so no zone is counted on to catch up."""
    for z in range(len(c.zones)):
        d.replicas[w, z] = c.replicas[w, z]
        d.replicas[w, z].feasible = False


@rule
def zone_takes(c: State, d: Draft, w: int, z: int, max_skew: int, most: int) -> int:
    """Of a workload's replicas that are left, how many may go to a zone now, up to `most`."""
    workload, zones = c.workloads[w], d.replicas[w]
    pods, fewest = (
        min(most, pinned_room(workload, zones, z, d.left[w])),
        workload.hard_zone.min_domains,
    )
    return (
        within_skew(zones["planned"], zones, z, max_skew, fewest, pods, pods) if max_skew else pods
    )


@rule
def seconds_since(c: State, tick: int) -> int:
    return int((c.clock.tick - signed(tick)) * c.settings.tick_seconds)


@rule
def emptiest_subnet(c: State, p: int, z: int, back_off: int) -> int:
    """A zone's subnet with the most free addresses, of those that have not lately refused."""
    best = NONE
    for s in range(len(c.subnets)):
        subnet = c.subnets[s]
        usable = subnet.zone == z and c.pool_subnets[p, s] and c.zones[z].live
        emptier = best == NONE or c.subnet_situation[s].free > c.subnet_situation[best].free
        if usable and emptier and seconds_since(c, subnet.refused_at) >= back_off:
            best = s
    return best


@rule
def mark_available(c: State, d: Draft, back_off: int, longest_back_off: int) -> None:
    """In the pool being decided and those after it. The wait doubles with each refusal."""
    options = len(c.options)
    for p in range(c.clock.pool, c.settings.pools):
        pool = c.pools[p]
        d.vcpu_left[p] = pool.limit - pool.vcpu
        grows = not (pool.static or pool.fargate or is_at_maximum(c, p))
        for z in range(len(c.zones)):
            is_open = grows and emptiest_subnet(c, p, z, back_off) != NONE
            first = (p * len(c.zones) + z) * options
            available = d.available[first : first + options]
            available[:] = False
            for o in range(options if is_open else 0):
                offering = c.offerings[z, o]
                wait = min((back_off // 2) << min(signed(offering.refusals), 4), longest_back_off)
                rested = seconds_since(c, offering.refused_at) >= wait
                available[o] = rested & may_launch(c, c.templates[first + o])
            for o in range(options if pool.only_reserved else 0):
                available[o] &= not lacks_reservation(c, p, z, o)
            if is_open and pool.terms:
                keep_within_limits(c, p, available)


@rule
def depends_on_other_nodes(c: State, w: int) -> bool:
    """Has it a rule across workloads, or over a label, that counts only launched nodes' pods?"""
    found = False
    for i in terms_of(c.workloads[w]):
        found |= c.terms[i].kind > REQUEST and c.terms[i].trait != BY_HOST
    return found
