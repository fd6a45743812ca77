"""Turning a scenario into the arrays of one cluster at time zero. No seed is involved."""

import numpy as np

from zonewise.envs.building import pod_prices, resources
from zonewise.envs.building.allocatable import allocatable
from zonewise.envs.building.blueprint import Blueprint
from zonewise.envs.building.burstable import shun_burstable
from zonewise.envs.building.disruption import fill_disruption
from zonewise.envs.building.eligibility import Eligibility
from zonewise.envs.building.fargate import fargate_size
from zonewise.envs.building.limits import check_size
from zonewise.envs.building.listed_nodes import list_nodes
from zonewise.envs.building.min_values import too_little_choice
from zonewise.envs.building.pod_network import fill_pod_network
from zonewise.envs.building.reservations import fill_reservations
from zonewise.envs.building.terms import Terms, packing_order
from zonewise.envs.building.type_axis import simulated_types
from zonewise.envs.core.state import codes
from zonewise.envs.core.state.arrays import Record, Sizes, allocate
from zonewise.envs.core.state.codes import ELIGIBLE, NEVER, NONE, ON_DEMAND
from zonewise.envs.scenario.base import CAPACITY_TYPES
from zonewise.envs.scenario.catalogue import match_types
from zonewise.envs.scenario.quantities import count_and_share
from zonewise.envs.scenario.schema import Scenario
from zonewise.envs.scenario.workloads import HOSTNAME_KEY, ZONE_KEY, Workload
from zonewise.envs.traces.series import SpotTrace

# kube-scheduler's soft constraints for pods that declare none.
DEFAULT_ZONE_SKEW, DEFAULT_HOST_SKEW = 5, 3


def action_sizes(
    scenario: Scenario, spot_prices: SpotTrace | None = None, shortlisted: bool = False
) -> Sizes:
    types = simulated_types(scenario, spot_prices, shortlisted)
    return Sizes(len(scenario.subnets), len(scenario.zones), len(types))


def build_blueprint(
    scenario: Scenario,
    padded_to: Sizes | None = None,
    spot_prices: SpotTrace | None = None,
    shortlisted: bool = False,
) -> Blueprint:
    types = simulated_types(scenario, spot_prices, shortlisted)
    pools = sorted(scenario.node_pools, key=lambda pool: -pool.weight)
    if not scenario.autoscaled:
        pools = [
            pool.model_copy(update={"static": pool.static or not pool.fargate}) for pool in pools
        ]
    workloads = packing_order(scenario.workloads)
    sizes = Sizes(
        subnets=len(scenario.subnets),
        zones=len(scenario.zones),
        types=len(types),
        workloads=max(len(workloads), 1),
        pools=len(pools),
        nodes=sum(node.count for node in scenario.nodes) + sum(p.min_nodes for p in pools) + 2,
    )
    if padded_to:
        sizes = sizes.covering(Sizes(*padded_to[:3]))
    check_size(scenario, sizes, types)
    eligibility = Eligibility(pools, scenario.zones, types)
    terms = Terms(pools, workloads, eligibility)
    sizes = terms.sized(sizes)
    plan = Blueprint(scenario, scenario.zones, types, pools, workloads, sizes, allocate(sizes))
    _fill_settings(plan)
    _fill_network(plan)
    _fill_templates(plan, eligibility)
    _fill_workloads(plan)
    list_nodes(plan)
    fill_reservations(plan)
    fill_disruption(plan)
    resources.fill_resources(plan, eligibility)
    _fill_eligibility(plan, eligibility)
    terms.fill(plan)
    shun_burstable(plan)
    fill_pod_network(plan)
    return plan


def _assign(record: Record, **fields: object) -> None:
    for name, value in fields.items():
        record[name] = value


def _fill_settings(plan: Blueprint) -> None:
    scenario, in_ticks = plan.scenario, plan.scenario.in_ticks
    cni, scale_down = scenario.cni, scenario.scale_down
    _assign(
        plan.state.settings,
        ticks=scenario.ticks,
        tick_seconds=scenario.tick,
        workloads=len(plan.workloads),
        pools=len(plan.pools),
        warm=scenario.starts_warm,
        history=scenario.history,
        prefix_delegation=cni.prefix_delegation,
        warm_interfaces=cni.warm_eni_target,
        warm_addresses=cni.warm_ip_target,
        minimum_addresses=cni.minimum_ip_target,
        warm_prefixes=cni.warm_prefix_target,
        failure_delay=in_ticks(scenario.market.launch_failure_delay),
        zonal_shift=scenario.market.zonal_shift,
        spot_to_spot=scale_down.spot_to_spot,
        respect_preferences=scale_down.preference_policy == "Respect",
        delay_after_add=in_ticks(scale_down.delay_after_add),
        expander=codes.EXPANDERS.index(scenario.cluster_autoscaler.expander),
        imbalance_weight=scenario.objective.imbalance,
        vcpu_price=scenario.objective.vcpu_hour,
        gb_price=scenario.objective.cross_zone_gb,
    )
    _assign(plan.state.clock, stage=codes.LOADED, hour=NONE, claimed_action=NONE)


def _fill_network(plan: Blueprint) -> None:
    state, scenario = plan.state, plan.scenario
    _assign(state.zones, refused_at=-NEVER, down_until=NEVER)
    _assign(state.zones[: len(plan.zones)], down_until=0, up=True, live=True)
    _assign(state.subnets, zone=NONE, stated_free=NONE, refused_at=-NEVER)
    for record, subnet in zip(state.subnets, scenario.subnets, strict=False):
        free = subnet.usable - subnet.held_by_others
        # The first and last /28 each hold a reserved address.
        whole = max(0, subnet.cidr.num_addresses // 16 - 2)
        prefixes = whole if subnet.free_prefixes is None else subnet.free_prefixes
        record.zone = plan.zones.index(subnet.zone)
        record.free, record.free_prefixes = free, min(prefixes, free // 16)
        if subnet.free_addresses is not None:
            record.stated_free, record.stated_prefixes = subnet.free_addresses, prefixes
    for p, pool in enumerate(plan.pools):
        _assign(state.pools[p], limit=pool.limits.cpu, fargate=pool.fargate, static=pool.static)
        state.pools[p].weight = pool.weight
        state.pools[p].node_cost = scenario.node_cost(pool)
        state.pools[p].boot_time = max(1, scenario.in_ticks(pool.boot_time))
        usable = {subnet.name for subnet in scenario.subnets_of(pool)}
        for s, subnet in enumerate(scenario.subnets):
            if subnet.name in usable:
                state.pool_subnets[p, s] = True
                state.pool_zones[p, state.subnets[s].zone].allowed = True


def _fill_templates(plan: Blueprint, eligibility: Eligibility) -> None:
    state, scenario, types = plan.state, plan.scenario, plan.types
    discount = 1 - scenario.market.on_demand_discount
    names, priority = [t.name for t in types], _group_priorities(plan)
    rows = [
        (t.cpu, t.memory, t.interfaces, t.addresses_per_interface, priority.get(t.name, NONE))
        for t in types
    ]
    state.options["addresses_per_interface"] = 2  # padding must not divide by zero
    state.options[: 2 * len(types)] = [row for row in rows for _ in CAPACITY_TYPES]
    state.offerings["price"][:, ON_DEMAND : 2 * len(types) : 2] = [
        t.price * discount for t in types
    ]
    _assign(state.offerings, refused_at=-NEVER, troubled_at=-NEVER)

    templates: Record = plan.templates(state.templates)
    for p, pool in enumerate(plan.pools):
        if pool.fargate:
            continue
        prefixes = scenario.cni.prefix_delegation
        sizes = [allocatable(t, prefixes, pool.max_pods, pool.kubelet) for t in types]
        cpu, memory, slots = np.array(sizes).T[:, :, None]  # each (types, 1)
        _assign(templates[p], cpu=cpu, memory=memory, max_pods=slots)
        _assign(templates[p], free_cpu=cpu, free_memory=memory, free_slots=slots)
        offered = match_types(pool.instance_types, names)
        templates[p]["allowed"] = (
            state.pool_zones["allowed"][p, : len(plan.zones), None, None]
            & np.array([name in offered for name in names])[:, None]
            & np.array([kind in pool.capacity_types for kind in CAPACITY_TYPES])
            & np.array([(t.spot, True) for t in types])
        )
    for zone, patterns in scenario.market.not_offered.items():
        absent = match_types(patterns, names)
        templates["allowed"][:, plan.zones.index(zone), [name in absent for name in names]] = False
    for daemon in scenario.daemon_sets:
        runs = (eligibility.of(daemon) == ELIGIBLE) & (templates["cpu"] > 0)
        templates["free_cpu"] -= runs * daemon.requests.cpu
        templates["free_memory"] -= runs * daemon.requests.memory
        templates["free_slots"] -= runs
        templates["address_pods"] += runs & (not daemon.host_network)
    templates["allowed"] &= (templates["free_cpu"] > 0) & (templates["free_memory"] > 0)
    for room, field in zip(state.new_room, ("free_cpu", "free_memory", "free_slots"), strict=True):
        room.flat = state.templates[field] * state.templates["allowed"]


def _group_priorities(plan: Blueprint) -> dict[str, int]:
    """The types that the cluster-autoscaler baselines have node groups of, and their ranks."""
    names, groups = [t.name for t in plan.types], plan.scenario.cluster_autoscaler
    chosen = match_types(groups.instance_types, names)
    priority = dict.fromkeys(chosen, 0)
    for pool in plan.pools:
        offered = match_types(pool.instance_types, names)
        if not (pool.static or pool.fargate or offered & chosen):  # or it could never grow
            priority |= dict.fromkeys(offered, 0)
    for pattern, rank in sorted(groups.priorities.items(), key=lambda item: item[1]):
        priority |= dict.fromkeys(match_types([pattern], priority), rank)
    return priority


def _fill_workloads(plan: Blueprint) -> None:
    table = plan.state.workloads[: len(plan.workloads)]
    lowest = min((w.priority for w in plan.workloads), default=0)
    _assign(
        table,
        cpu=[w.requests.cpu for w in plan.workloads],
        memory=[w.requests.memory for w in plan.workloads],
        needs_address=[not w.host_network for w in plan.workloads],
        zone_anti_affinity=[ZONE_KEY in w.anti_affinity for w in plan.workloads],
        host_anti_affinity=[HOSTNAME_KEY in w.anti_affinity for w in plan.workloads],
        zonal_volume=[w.zonal_volume or bool(w.volume_zones) for w in plan.workloads],
        startup_seconds=[w.startup_time or 0 for w in plan.workloads],
        disruption_hours=[
            pod_prices.disruption_hours(plan.scenario.objective, w) for w in plan.workloads
        ],
        priority=[w.priority for w in plan.workloads],
        preempts=[w.priority > lowest and w.may_preempt for w in plan.workloads],
        follows=[bool(w.pod_affinity) for w in plan.workloads],
        max_unavailable=NEVER,
        fargate_pool=NONE,
        changed=True,
    )
    with np.errstate(divide="ignore"):
        plan.state.replicas_per[:, : len(table)] = 1 / table["cpu"], 1 / table["memory"]
    table["price"] = pod_prices.pod_price(plan.scenario.objective, table["cpu"], table["memory"])
    table["waiting_price"] = pod_prices.waiting_price(plan.scenario.objective, table["price"])
    for w, (record, workload) in enumerate(zip(table, plan.workloads, strict=True)):
        _fill_spread(record, workload)
        rollouts, budget = workload.rollouts, workload.disruption_budget
        shares = {}
        if rollouts.per_day or rollouts.at:
            shares = {"surge": rollouts.max_surge, "rollout_unavailable": rollouts.max_unavailable}
        if budget:
            shares |= budget.model_dump(exclude_none=True)
        for name, value in shares.items():
            record[name], record[f"{name}_share"] = count_and_share(value)
        if workload.service:
            record["routing"] = codes.ROUTING_MODES.index(workload.service.routing)
            record["gb_per_hour"] = workload.service.gb_per_replica_hour
        for zone, volumes in workload.volume_zones.items():
            plan.state.replicas["volumes"][w, plan.zones.index(zone)] = volumes
        if workload.fargate_profile:
            record["fargate_pool"] = [p.name for p in plan.pools].index(workload.fargate_profile)
            size = fargate_size(workload.requests.cpu, workload.requests.memory)
            record["fargate_cpu"], record["fargate_price"] = size or (NEVER, np.inf)


def _fill_spread(record: Record, workload: Workload) -> None:
    for constraint in workload.topology_spread_constraints:
        if not constraint.is_plain:
            continue  # see `terms`
        strength = "hard" if constraint.when_unsatisfiable == "DoNotSchedule" else "soft"
        domain = "zone" if constraint.topology_key == ZONE_KEY else "host"
        honor = constraint.node_taints_policy == "Honor"
        record[f"{strength}_{domain}"] = (constraint.max_skew, constraint.min_domains, honor)
    if workload.default_spread and not workload.topology_spread_constraints:
        record["default_spread"] = True
        record["soft_zone"] = (DEFAULT_ZONE_SKEW, 1, False)
        record["soft_host"] = (DEFAULT_HOST_SKEW, 1, False)


def _fill_eligibility(plan: Blueprint, eligibility: Eligibility) -> None:
    state, zones = plan.state, len(plan.zones)
    templates: Record = plan.templates(state.templates)
    eligible: Record = plan.templates(state.eligible)
    fargate = state.pools["fargate"]
    # (pools, zones, types, capacity types): where a node can be launched, or is listed.
    exists = templates["allowed"].copy()
    exists[fargate] = state.pool_zones["allowed"][fargate, :zones, None, None]
    exists[state.pools["static"]] = False
    listed = state.nodes[: np.count_nonzero(state.nodes["phase"] != codes.FREE)]
    zone = state.subnets["zone"][listed["subnet"]]
    exists[listed["pool"], zone, *divmod(listed["option"], 2)] = True

    # Workloads with the same rules share one answer, so each is worked out once.
    classes: dict[tuple[int, int, object], list[int]] = {}
    names = resources.requested(plan.workloads)
    for w, pool in enumerate(state.workloads["fargate_pool"][: len(plan.workloads)].tolist()):
        asked = frozenset(resources.requests_of(plan.workloads[w]).items()) if names else ()
        classes.setdefault((id(eligibility.of(plan.workloads[w])), pool, asked), []).append(w)
    for (_, fargate_pool, others), members in classes.items():
        bits = eligibility.of(plan.workloads[members[0]]).copy()
        bits[fargate if fargate_pool == NONE else np.arange(len(fargate)) != fargate_pool] = 0
        bits[fargate] |= (
            bits[fargate] * codes.TOLERATED & codes.TOLERATED
        )  # a profile has no taints
        usable = (bits == ELIGIBLE) & exists
        if others:
            usable &= resources.could_host(plan, plan.workloads[members[0]], names)
            resources.price_devices(plan, usable, members, names)
        eligible[members] = bits
        state.may_use[members] = usable.any(axis=(1, 2, 3))
        state.replicas["allowed"][members, :zones] = usable.any(axis=(0, 2, 3))
        templates["reach"] += usable * len(members)
        fits = state.workloads["cpu"][members, None] <= templates["free_cpu"][usable]
        fits &= state.workloads["memory"][members, None] <= templates["free_memory"][usable]
        if fargate_pool != NONE:
            fits = (state.workloads["fargate_cpu"][members, None] < NEVER) & usable.any()
        state.workloads["fits_a_type"][members] = fits.any(axis=1)
    for p, pool in enumerate(plan.pools):
        if pool.min_values:
            refused = list(too_little_choice(plan.scenario, pool, plan.workloads))
            state.may_use[np.flatnonzero(refused), p] = False
    resources.fit_mean_pods(plan, names)
    templates["reach"] /= np.maximum(state.may_use.sum(axis=0), 1)[:, None, None, None]
