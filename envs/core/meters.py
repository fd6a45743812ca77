"""Closing a tick: the objective's parts at the unit prices in the state, and operator measures."""

from zonewise.envs.core.autoscalers.packing import is_refusing
from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.kubernetes.balance import pool_surplus, zone_surplus
from zonewise.envs.core.kubernetes.routing import hangs_on_cpu, route
from zonewise.envs.core.state.arrays import Record, State
from zonewise.envs.core.state.codes import (
    BLOCKERS,
    BOOTING,
    CONSTRAINT,
    NO_CAPACITY,
    NO_FIT,
    NOT_LAUNCHED,
    OFF,
    ON_ITS_WAY,
    SPOT,
    STARVED,
)
from zonewise.envs.core.state.node_sets import size_of, words

RECENT_MINUTES, USUAL_MINUTES, RISES_MINUTES, CHURN_MINUTES = 15, 180, 60, 360


@rule
def meter_tick(c: State) -> None:
    meters, hours = c.meters, c.settings.tick_seconds / 3600
    before = meters.bill + meters.traffic + meters.imbalance
    if c.clock.fleet_changed:
        _count_fleet(c)
    _meter_nodes(c, hours)
    _meter_workloads(c, hours)
    for p in range(c.settings.pools):
        _remember_demand(c.pools[p], c.clock.tick, 60 * hours)
    meters.burn = (meters.bill + meters.traffic + meters.imbalance - before) / hours
    c.clock.fleet_changed = False


@rule
def _count_fleet(c: State) -> None:
    fleet = c.fleet
    bill, vcpu, fullest, largest_spot_pool = c.settings.reserved_bill, 0, 0, 0
    for n in range(c.clock.slots):  # a running total would gather rounding errors
        node = c.nodes[n]
        bill += node.price * (node.phase >= BOOTING)
        alike = c.offering_nodes[node.zone, node.option] * c.options[node.option].vcpu
        largest_spot_pool = max(largest_spot_pool, alike * (node.option % 2 == SPOT))
    fleet.bill = bill
    for z in range(len(c.zones)):
        vcpu += c.zones[z].vcpu
        fullest = max(fullest, c.zones[z].vcpu)
    fleet.fullest_zone_share = fullest / max(vcpu, 1)
    fleet.largest_spot_pool_share = largest_spot_pool / max(vcpu, 1)
    fleet.surplus_vcpu = 0
    for p in range(c.settings.pools):
        fleet.surplus_vcpu += pool_surplus(c.pools[p], c.pool_zones[p], c.zones)


@rule
def _meter_nodes(c: State, hours: float) -> None:
    meters, fleet, settings = c.meters, c.fleet, c.settings
    meters.bill += fleet.bill * hours
    meters.imbalance += settings.imbalance_weight * settings.vcpu_price * fleet.surplus_vcpu * hours
    meters.requested_cpu += fleet.requested_cpu
    meters.allocatable_cpu += fleet.allocatable_cpu
    meters.ticks_with_nodes += fleet.fullest_zone_share > 0
    meters.fullest_zone_share += fleet.fullest_zone_share
    meters.largest_spot_pool_share += fleet.largest_spot_pool_share
    for word in range(words(c)):
        for blocker in range(len(BLOCKERS)):
            meters.stayed[blocker] += size_of(c.sets[word].blocked[blocker] & c.sets[word].ready)


@rule
def _meter_workloads(c: State, hours: float) -> None:
    meters = c.meters
    gb = waiting_price = surplus_price = 0.0
    hinted = hintable = single_zone = replicated = surplus = scale_in_surplus = 0
    refusing = False
    for z in range(len(c.zones)):
        refusing |= is_refusing(c, z)
    for w in range(c.settings.workloads):
        workload = c.workloads[w]
        running = workload.bound - workload.starved
        if workload.changed | (c.clock.fleet_changed & hangs_on_cpu(workload)):
            _reassess(c, w)
        waiting = max(0, workload.wanted - running)
        if waiting | workload.waiting | workload.started | workload.restarting | workload.starting:
            workload.restarting = min(workload.restarting, waiting)
            workload.starting *= workload.ready_at > c.clock.tick + 1
            _time_waits(c, w, waiting)
            _explain_waits(meters, workload, waiting, refusing)
        waiting_price += waiting * workload.waiting_price
        surplus_price += workload.surplus * workload.price
        gb += workload.wanted * workload.gb_per_hour * workload.cross_zone_share
        surplus += workload.surplus
        scale_in_surplus += workload.scale_in_surplus
        hinted += workload.hinted
        hintable += workload.routing != OFF
        single_zone += workload.single_zone
        replicated += running > 1
    meters.waiting += waiting_price * hours
    c.fleet.recent_waiting += (waiting_price - c.fleet.recent_waiting) * 60 * hours / CHURN_MINUTES
    meters.imbalance += c.settings.imbalance_weight * surplus_price * hours
    meters.traffic += gb * c.settings.gb_price * hours
    meters.cross_zone_gb += gb * hours
    meters.surplus += surplus
    meters.scale_in_surplus += scale_in_surplus
    meters.hinted += hinted
    meters.hintable += hintable
    meters.single_zone += single_zone
    meters.replicated += replicated


@rule
def _reassess(c: State, w: int) -> None:
    workload, zones = c.workloads[w], c.replicas[w]
    running = workload.bound - workload.starved
    workload.changed = workload.single_zone = False
    workload.surplus = zone_surplus(zones, c.zones)
    workload.scale_in_surplus = min(workload.scale_in_surplus, workload.surplus)
    for z in range(len(zones)):
        workload.single_zone |= (running > 1) & (zones[z].bound - zones[z].starved == running)
    if workload.gb_per_hour > 0 or workload.routing != OFF:
        route(c, w)


@rule
def _time_waits(c: State, w: int, waiting: int) -> None:
    """Keep waiting replicas in cohorts: the oldest start first, and the newest are cancelled."""
    workload, cohorts, tick = c.workloads[w], c.cohorts[w], c.clock.tick
    while workload.started > 0 and workload.cohorts > 0:
        served = min(workload.started, cohorts[0].count)
        c.waits[tick - cohorts[0].since] += served
        cohorts[0].count -= served
        workload.started -= served
        workload.waiting -= served
        if cohorts[0].count == 0:
            workload.cohorts -= 1
            for i in range(workload.cohorts):
                cohorts[i] = cohorts[i + 1]
    c.waits[0] += workload.started
    workload.started = 0
    while workload.waiting > waiting:
        newest = cohorts[workload.cohorts - 1]
        cancelled = min(workload.waiting - waiting, newest.count)
        newest.count -= cancelled
        workload.waiting -= cancelled
        workload.cohorts -= newest.count == 0
    if workload.waiting < waiting:
        if workload.cohorts < len(cohorts):
            cohorts[workload.cohorts].since, cohorts[workload.cohorts].count = tick, 0
            workload.cohorts += 1
        cohorts[workload.cohorts - 1].count += waiting - workload.waiting
        workload.waiting = waiting


@small_rule
def _explain_waits(meters: Record, workload: Record, waiting: int, refusing: bool) -> None:
    starved = min(waiting, workload.starved)
    booting = min(waiting - starved, workload.on_booting)
    if not workload.fits_a_type:
        reason = NO_FIT
    elif workload.unplaced == 0 and workload.on_booting > 0:
        reason = ON_ITS_WAY  # hard spread will let them bind once those nodes are up
    elif workload.helpable and not (workload.constrained and refusing):
        reason = NOT_LAUNCHED
    else:
        reason = CONSTRAINT if workload.constrained else NO_CAPACITY
    meters.waited[STARVED] += starved
    meters.waited[ON_ITS_WAY] += booting
    meters.waited[reason] += waiting - starved - booting


@rule
def _remember_demand(pool: Record, tick: int, minutes: float) -> None:
    value = pool.wanted_value
    if tick == 0:
        pool.last_value = pool.recent_value = pool.usual_value = value
    pool.recent_value += (value - pool.recent_value) * minutes / RECENT_MINUTES
    pool.usual_value += (value - pool.usual_value) * minutes / USUAL_MINUTES
    rise = max(0.0, value - pool.last_value)
    pool.rises += (rise - pool.rises * minutes) / RISES_MINUTES
    pool.churn += (rise - pool.churn * minutes) / min(RISES_MINUTES + tick * minutes, CHURN_MINUTES)
    pool.peak_value = max(pool.peak_value, value)
    pool.last_value = value
