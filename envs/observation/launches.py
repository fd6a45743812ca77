"""Features of each node that could be launched, and of the pool beside the best of them.

A loop that writes one feature is vectorised by the compiler, and one that writes many is not.
"""

import math

import numpy as np

from zonewise.envs.core.compiler.jit import rule, small_rule, wide
from zonewise.envs.core.state import codes
from zonewise.envs.core.state.arrays import Record, Table
from zonewise.envs.core.state.codes import CAPACITY, LEGAL, PRICE, SPOT, VALUE
from zonewise.envs.observation.arithmetic import (
    MOST,
    ONE,
    TINY,
    ZERO,
    Array,
    Real,
    clip,
    highest,
    log,
    take_logs,
)
from zonewise.envs.observation.names import FEATURES, LIMIT, POOL_RATIOS
from zonewise.envs.view import Sight

IS_SPOT, SIZE, SMALL, GRAIN, ZONE_SHARE, REACH, MEMORY_RICH, CPU_RICH, RELIEF = range(
    len(FEATURES["options"])
)
(
    CAPACITY_PREMIUM,
    FIT_PREMIUM,
    COVERED,
    UNEVEN,
    SPARE,
    TILT,
    OVERFILL,
    RISK,
    TROUBLE,
    ADDRESS_COST,
    ADDRESS_SHARE,
    STARVES,
) = range(len(FEATURES["offerings"]))
_PREMIUMS = len(POOL_RATIOS)  # where they begin among the pool's features
_MEMORY_PRESSURE = FEATURES["pool"].index("memory_pressure")
_ZONE_LEADING = FEATURES["zones"].index("zone_leading")

_QUARTER, _TWO, _MILLI = np.array([0.25, 2, 1e-3], np.float32)
_WORST = np.float32(3)  # the log of the premium over the best offering; any dearer counts as this
_LARGEST = np.float32(LIMIT + math.log(0.999))
_ALLOCATABLE_GIB = 0.88 / 2**30  # for each byte that a type has, roughly
_RISKS = (np.exp(0.8 * (np.arange(9) - 7)) - np.exp(0.8 * -7)).astype(np.float32)  # by signal


@small_rule
@wide
def observe_launches(
    sight: Sight, b: int, pool: Array, zones: Array, options: Array, offerings: Array
) -> None:
    seen, fit = sight.pool[b], sight.fit[b]
    _observe_options(seen, sight.options[b], fit, pool[_MEMORY_PRESSURE], options)
    _observe_worth(seen, fit, sight.nodes[b], pool[_PREMIUMS:], offerings)
    for z in range(len(zones)):
        _observe_effects(seen, fit, z, offerings)
        _observe_tilt(seen, sight.zones[b, z], fit[codes.VCPU, z], offerings[TILT, z])
        _observe_addresses(sight.zones[b, z], fit, z, offerings)
        leading = clip(zones[z, _ZONE_LEADING], ZERO, ONE)
        for o in range(options.shape[1]):
            offerings[OVERFILL, z, o] = leading * options[SIZE, o]


@small_rule
@wide
def _observe_options(pool: Record, options: Table, fit: Array, pressure: Real, out: Array) -> None:
    count, pod_vcpu, relief = len(options), pool.pod_vcpu, clip(pressure, -ONE, ONE)
    per_zone = pool.zones / (pool.wanted_vcpu + TINY)
    per_pods = np.float32(_ALLOCATABLE_GIB * pool.wanted_vcpu / (pool.wanted_gib + TINY))
    vcpu, memory, shape = out[SIZE], out[CPU_RICH], out[RELIEF]  # until those are due
    _copy_options(options, vcpu, memory, out[IS_SPOT])
    for o in range(count):
        out[REACH, o] = fit[codes.REACH, 0, o]
    for z in range(1, fit.shape[1]):
        for o in range(count):
            out[REACH, o] = max(out[REACH, o], fit[codes.REACH, z, o])
    for o in range(count):
        out[SMALL, o] = min((_TWO / vcpu[o]) * (_TWO / vcpu[o]), ONE)
        out[GRAIN, o] = min(pod_vcpu / vcpu[o], ONE)
    for o in range(count):
        out[ZONE_SHARE, o] = min(vcpu[o] * per_zone, _TWO)
        shape[o] = memory[o] / vcpu[o] * per_pods + TINY
    for o in range(count):
        vcpu[o] = ONE + vcpu[o] * _QUARTER
    take_logs(shape, -_TWO, _TWO)
    take_logs(vcpu, ZERO, _LARGEST)
    for o in range(count):
        out[MEMORY_RICH, o], out[CPU_RICH, o] = max(shape[o], ZERO), max(-shape[o], ZERO)
    for o in range(count):
        shape[o] *= relief


@small_rule
def _copy_options(options: Table, vcpu: Array, memory: Array, is_spot: Array) -> None:
    for o in range(len(options)):
        vcpu[o], memory[o] = np.float32(options[o].vcpu) * _MILLI + _MILLI, options[o].memory
        is_spot[o] = o % 2 == SPOT


@small_rule
def _observe_worth(pool: Record, fit: Array, nodes: Table, premiums: Array, out: Array) -> None:
    """What each offering gives for its price: when full, and with the pods it would take now."""
    best_full = best_now = ZERO
    spot_bill = at_best = 0.0
    for z in range(len(nodes)):
        full, price, legal = out[CAPACITY_PREMIUM, z], fit[PRICE, z], fit[LEGAL, z]
        zone_best = _worth(fit[CAPACITY, z], price, legal, full)
        best_now = max(best_now, _worth(fit[VALUE, z], price, legal, out[FIT_PREMIUM, z]))
        best_full = max(best_full, zone_best)
        # Karpenter never replaces a spot node, but drains a dear one into room on a cheap one.
        for o in range(SPOT, len(full) if pool.review else 0, 2):
            bill = nodes[z, o] * price[o] * legal[o]
            spot_bill, at_best = spot_bill + bill, at_best + bill * full[o] / zone_best
    for z in range(len(nodes)):
        _premium(out[CAPACITY_PREMIUM, z], best_full)
        _premium(out[FIT_PREMIUM, z], best_now)

    cheapest = pool.unplaced_value / best_now  # every legal replacement takes all the pods
    saving = max(pool.replaced_price - cheapest, ZERO)
    premiums[0] = (best_full * pool.bill + TINY) / (pool.capacity + TINY)
    premiums[1] = ONE if pool.review else best_full / best_now
    premiums[2] = ONE
    premiums[3] = ONE + saving / (pool.eviction_cost + TINY)
    premiums[4] = (best_full * pool.replaced_price + TINY) / (pool.replaced_capacity + TINY)
    premiums[5] = 1 + 10 * max(spot_bill / (at_best + TINY) - 1, 0)
    take_logs(premiums, -MOST, MOST)
    premiums[2] = saving / (pool.replaced_price + TINY)


@rule
@wide
def _worth(value: Array, price: Array, legal: Array, out: Array) -> Real:
    """For each dollar. Returns the most."""
    for o in range(len(out)):
        out[o] = (value[o] + TINY) * (legal[o] / (price[o] + TINY) + TINY)
    return highest(out)


@rule
@wide
def _premium(worth: Array, best: Real) -> None:
    """In place, the log of how many times more the best offering gives."""
    for o in range(len(worth)):
        worth[o] = clip(log(best / worth[o]), ZERO, _WORST)


@small_rule
@wide
def _observe_effects(pool: Record, fit: Array, z: int, out: Array) -> None:
    """What each offering does to waiting, headroom and spread, and how safe it is."""
    value, capacity, even = fit[VALUE, z], fit[CAPACITY, z], fit[codes.EVEN_VALUE, z]
    unplaced = pool.unplaced_value + TINY
    per_wanted = np.float32(10) / max(pool.wanted_value, TINY)  # 0 in an episode with no decision
    for o in range(len(value)):
        out[COVERED, z, o] = min(value[o] / unplaced, ONE)
        out[UNEVEN, z, o] = (value[o] - even[o]) / (value[o] + TINY)
    for o in range(len(value)):
        out[SPARE, z, o] = clip(log(ONE + (capacity[o] - value[o]) * per_wanted), ZERO, _LARGEST)
    for o in range(len(value)):
        out[RISK, z, o] = _RISKS[np.uint8(fit[codes.RISK, z, o])]
    for o in range(len(value)):
        out[TROUBLE, z, o] = fit[codes.TROUBLE, z, o]


@small_rule
@wide
def _observe_tilt(pool: Record, zone: Record, sizes: Array, out: Array) -> None:
    """A pool's imbalance is its fullest zone's vCPU, less an even share and a mean node."""
    even, lead = ONE / max(pool.zones, ONE), zone.vcpu - pool.fullest_vcpu
    before = max(pool.fullest_vcpu - pool.vcpu * (even + ONE / max(pool.nodes, ONE)), ZERO)
    allowance = even + ONE / (pool.nodes + ONE)
    over = pool.fullest_vcpu - pool.vcpu * allowance
    for o in range(len(out)):
        vcpu = sizes[o] + TINY
        change = max(max(vcpu + lead, ZERO) + over - vcpu * allowance, ZERO) - before
        out[o] = change / (vcpu + abs(change) * _QUARTER)


@small_rule
@wide
def _observe_addresses(zone: Record, fit: Array, z: int, out: Array) -> None:
    full, capacity = fit[codes.FULL_ADDRESSES, z], fit[CAPACITY, z]
    scarcity, free = zone.even_value / (zone.free + ONE), zone.best_free + TINY
    for o in range(len(full)):
        cost = log(ONE + full[o] / (capacity[o] + TINY) * scarcity)
        out[ADDRESS_COST, z, o] = clip(cost, ZERO, _LARGEST)
    for o in range(len(full)):
        out[ADDRESS_SHARE, z, o] = min(full[o] / free, ONE)
        out[STARVES, z, o] = fit[codes.ADDRESSES, z, o] > free
