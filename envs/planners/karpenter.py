"""Karpenter v1.13's provisioning: pods are dealt among claims, and EC2 Fleet then fills each.

A claim takes a pod as long as some instance type would hold all its pods, so price plays no part
in the packing. Nothing balances zones, and free addresses count only within a zone.
"""

import math

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.core.autoscalers.packing import spread_limits
from zonewise.envs.core.aws.reservations import has_reservation
from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.state.arithmetic import draw
from zonewise.envs.core.state.arrays import State
from zonewise.envs.core.state.codes import LEGAL, NEVER, NONE, SPOT
from zonewise.envs.planners.draft import (
    Draft,
    charge,
    copy_zones,
    emptiest_subnet,
    mark_available,
    open_host,
    room_on,
    zone_takes,
)

BACK_OFF_SECONDS = 180
# Fleet's weighting is not published. This one pays 10% more for a tenth of the reclaims.
PREMIUM_PER_RISK_STEP = 0.05
RANK = 100.0  # reserved, then spot, then on demand: more than any difference in the log of price


@rule
def deal_pods(c: State, d: Draft) -> None:
    """Open claims for the unplaced pods, in the pool being decided and those after it."""
    mark_available(c, d, BACK_OFF_SECONDS, BACK_OFF_SECONDS)
    queued = 0
    for w in c.queue[: c.clock.queued]:
        workload, at = c.workloads[w], queued
        if workload.unplaced == 0 or workload.fargate_pool != NONE:
            continue
        while at > 0 and _size(c, d.queue[at - 1]) < _size(c, w):
            d.queue[at] = d.queue[at - 1]
            at -= 1
        d.queue[at], d.left[w], queued = w, workload.unplaced, queued + 1
    for w in d.queue[:queued]:
        copy_zones(c, d, w)
        for h in range(d.tally[0].hosts):
            _measure(c, d, h, w)
        # Soft spread is planned like hard, and dropped only for pods that then have no place.
        for soft_is_hard in (bool(c.settings.respect_preferences), False):
            _deal_workload(c, d, w, soft_is_hard)
        for h in range(d.tally[0].hosts):
            if d.dealt[h, w] > 0:
                _narrow(c, d, h, w)
                charge(c, d, h, w, int(d.dealt[h, w]))


@small_rule
def _size(c: State, w: int) -> tuple[int, int]:
    """A pod that must be near others is tried again after them, so it goes last."""
    workload = c.workloads[w]
    return (NONE, NONE) if workload.follows else (workload.cpu, workload.memory)


@rule
def _deal_workload(c: State, d: Draft, w: int, soft_is_hard: bool) -> None:
    """Each pod goes to the claim with the fewest pods that can take it, or else to a new one."""
    workload, tally = c.workloads[w], d.tally[0]
    zone_skew, host_limit = spread_limits(workload, soft_is_hard)
    pins = zone_skew > 0 or workload.zonal_volume or workload.zone_anti_affinity
    while d.left[w] > 0 and not tally.overflowed:
        at, z, p, claims = 0, NONE, c.clock.pool, tally.hosts
        while z == NONE and at < claims:
            if d.dealt[d.order[at], w] < host_limit:
                z = _zone_for(c, d, d.order[at], w, zone_skew)
            at += z == NONE
        while z == NONE and p < c.settings.pools:
            if c.may_use[w, p]:
                h = _open_claim(c, d, p, NONE)
                if c.pools[p].uses_reservations:
                    _reserve(c, d, h, w, zone_skew)
                _measure(c, d, h, w)
                at, d.order[h], z = h, h, _zone_for(c, d, h, w, zone_skew)
                tally.hosts -= z == NONE
            p += 1
        if z == NONE:
            return
        h = d.order[at]
        d.dealt[h, w] += 1
        d.left[w] -= 1
        if pins:
            d.hosts[h].zone = z
            d.replicas[w, z].planned += 1
        if tally.hosts > claims:  # its largest type counts against the limit
            d.vcpu_left[d.hosts[h].pool] -= _narrow(c, d, h, w)
        _keep_sorted(d, at, w)


@rule
def _open_claim(c: State, d: Draft, p: int, zone: int) -> int:
    h, options = open_host(d, NONE, NONE, p, zone), len(c.options)
    candidates, count = d.candidates[h], 0
    for z in range(len(c.zones)):
        first = (p * len(c.zones) + z) * options
        for o in range(options):
            candidates[count] = first + o  # overwritten unless it passes, which spares a branch
            count += d.available[first + o] & (c.options[o].vcpu <= d.vcpu_left[p])
    d.hosts[h].candidates = count
    return h


@rule
def _reserve(c: State, d: Draft, h: int, w: int, zone_skew: int) -> None:
    """A new claim that can have a place in a reservation takes no pod that would lose it."""
    for template in d.candidates[h, : d.hosts[h].candidates]:
        z, o = _offering(c, d, h, int(template))
        places = c.offerings[z, o].reserved
        for other in range(h if places > 0 else 0):
            places -= d.hosts[other].candidates == 1 and d.candidates[other, 0] == template
        fits = places > 0 and room_on(c, d, h, int(template), w) > 0
        if fits and zone_takes(c, d, w, z, zone_skew, 1) > 0:
            d.candidates[h, 0], d.hosts[h].candidates = template, 1
            return


@small_rule
def _offering(c: State, d: Draft, h: int, template: int) -> tuple[int, int]:
    """A candidate's zone and option."""
    z, o = 0, template - d.hosts[h].pool * len(c.zones) * len(c.options)
    while o >= len(c.options):  # quicker than dividing
        z, o = z + 1, o - len(c.options)
    return z, o


@rule
def _measure(c: State, d: Draft, h: int, w: int) -> None:
    """The most replicas that any of the claim's candidates could take in each zone, or enough."""
    room = d.room[h]
    room[:] = 0
    for template in d.candidates[h, : d.hosts[h].candidates * c.may_use[w, d.hosts[h].pool]]:
        z = _offering(c, d, h, int(template))[0]
        if room[z] < d.left[w]:
            room[z] = max(room[z], room_on(c, d, h, int(template), w))


@rule
def _narrow(c: State, d: Draft, h: int, w: int) -> int:
    """Keep the candidates that hold the replicas just dealt. Returns the most vCPU among them."""
    host, candidates, kept, largest = d.hosts[h], d.candidates[h], 0, 0
    for i in range(host.candidates):
        template = int(candidates[i])
        z, o = _offering(c, d, h, template)
        if host.zone in (NONE, z) and room_on(c, d, h, template, w) >= d.dealt[h, w]:
            candidates[kept] = template
            kept, largest = kept + 1, max(largest, c.options[o].vcpu)
    host.candidates = kept
    return largest


@rule
def _zone_for(c: State, d: Draft, h: int, w: int, zone_skew: int) -> int:
    """Where the claim could take one more replica: the zone that has the fewest, or NONE."""
    zones, best, ties = d.replicas[w], NONE, 0
    for z in range(len(zones)):
        if d.hosts[h].zone not in (NONE, z) or d.dealt[h, w] >= d.room[h, z]:
            continue
        if zone_takes(c, d, w, z, zone_skew, 1) > 0:
            lead = zones[z].planned - zones[best].planned if best != NONE else -NEVER
            ties = 1 if lead < 0 else ties + (lead == 0)
            if lead < 0 or (lead == 0 and draw(d.tally[0], ties) == 0):
                best = z
    return best


@rule
def _keep_sorted(d: Draft, at: int, w: int) -> None:
    """Move one claim to its place by pods. Ties keep their order, as up to 12 do upstream."""
    h = d.order[at]
    while at > 0 and _pods(d, d.order[at - 1], w) > _pods(d, h, w):
        d.order[at], at = d.order[at - 1], at - 1
    while at + 1 < d.tally[0].hosts and _pods(d, d.order[at + 1], w) < _pods(d, h, w):
        d.order[at], at = d.order[at + 1], at + 1
    d.order[at] = h


@small_rule
def _pods(d: Draft, h: int, w: int) -> int:
    return int(d.hosts[h].pods + d.dealt[h, w])


@rule
def score_claim(c: State, d: Draft, zone: int, scores: NDArray[np.float64]) -> None:
    """Fleet's ranking of the legal offerings that hold each workload's `claimed` replicas."""
    p = c.clock.pool
    mark_available(c, d, BACK_OFF_SECONDS, BACK_OFF_SECONDS)
    d.tally[0].hosts = 0
    h = _open_claim(c, d, p, zone)
    for w in c.queue[: c.clock.queued]:
        if c.workloads[w].claimed > 0:
            d.dealt[h, w] = c.workloads[w].claimed
            _narrow(c, d, h, w)
            charge(c, d, h, w, int(d.dealt[h, w]))
    candidates, on_demand = d.candidates[h, : d.hosts[h].candidates], np.inf
    for template in candidates:
        z, o = _offering(c, d, h, int(template))
        if o % 2 != SPOT and c.fit[LEGAL, z, o] > 0:
            on_demand = min(on_demand, c.offerings[z, o].price)
    last, s, lot = NONE, NONE, 0.0
    for template in candidates:
        z, o = _offering(c, d, h, int(template))
        if z != last:  # on-demand ties between zones break at random
            last, s = z, emptiest_subnet(c, p, z, BACK_OFF_SECONDS)
            lot = 1e-12 * draw(d.tally[0], 10**6)
        if c.fit[LEGAL, z, o] > 0:
            offering = c.offerings[z, o]
            weighted = float(offering.price) * (1 + PREMIUM_PER_RISK_STEP * float(offering.risk))
            spot_first = o % 2 == SPOT and offering.price <= on_demand
            rank = 2 if has_reservation(c, p, z, o) else int(spot_first)
            scores[s, o] = RANK * rank - math.log(weighted + 1e-9) + lot
