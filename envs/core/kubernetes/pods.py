"""Putting pods on nodes and taking them off, with every total that depends on it."""

from zonewise.envs.core.aws.subnets import pod_subnet, resize_pool
from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.kubernetes.terms import add_to_tallies
from zonewise.envs.core.state.arithmetic import scaled_up, signed, ticks_in
from zonewise.envs.core.state.arrays import Record, State
from zonewise.envs.core.state.codes import NEVER, NONE, STARTING
from zonewise.envs.core.state.node_sets import note_pod_event, place_of

# What kube-scheduler's LeastAllocated score, and the objective, count for a missing request.
ASSUMED_CPU = 100
ASSUMED_MEMORY = 200 * 2**20


@rule
def add_pod(c: State, w: int, n: int) -> None:
    """Bind one replica. It runs at once, unless the node cannot get it an address."""
    workload, node = c.workloads[w], c.nodes[n]
    placed, replicas = c.placed[w, n], c.replicas[w, node.zone]
    if placed.count == 0:
        _move_in(c, w, n)
    _count(c, w, n, 1)
    placed.since = c.clock.tick
    replicas.volumes = max(replicas.volumes, replicas.bound)
    if workload.needs_address and node.fargate_workload == NONE:
        node.address_pods += 1
        resize_pool(c.settings, c.options[node.option], node, pod_subnet(c, node))
        if node.address_pods - node.starved > node.pod_addresses:
            _starve(workload, node, placed, replicas, 1)
            return
    _run(c, workload, node, 1)


@rule
def remove_pod(c: State, w: int, n: int) -> None:
    """Take one replica off a node: a starved one first, and an outdated one first."""
    workload, node = c.workloads[w], c.nodes[n]
    placed, replicas = c.placed[w, n], c.replicas[w, node.zone]
    _count(c, w, n, -1)
    if placed.count == 0:
        _move_out(c, w, n)
    if placed.starved > 0:
        _starve(workload, node, placed, replicas, -1)
    if placed.outdated > 0:
        placed.outdated -= 1
        replicas.outdated -= 1
        workload.outdated -= 1
    if workload.needs_address and node.fargate_workload == NONE:
        node.address_pods -= 1
        resize_pool(c.settings, c.options[node.option], node, pod_subnet(c, node))


@rule
def retry_addresses(c: State, n: int) -> None:
    """Grow a pool that is below target, and start the pods that it now has addresses for."""
    node = c.nodes[n]
    resize_pool(c.settings, c.options[node.option], node, pod_subnet(c, node))
    spare = min(node.starved, node.pod_addresses - (node.address_pods - node.starved))
    for w in c.residents[n, : node.residents]:
        if spare <= 0:
            break
        started = min(spare, c.placed[w, n].starved)
        if started > 0:
            _starve(c.workloads[w], node, c.placed[w, n], c.replicas[w, node.zone], -started)
            _run(c, c.workloads[w], node, started)
            spare -= started


@rule
def evict_pod(c: State, w: int, n: int) -> None:
    """The start-up that its replacement will need is counted at once."""
    workload = c.workloads[w]
    remove_pod(c, w, n)
    workload.restarting += workload.startup_seconds > 0
    c.meters.evictions += 1
    c.meters.disruption += eviction_cost(workload)
    c.meters.waited[STARTING] += workload.startup_seconds / c.settings.tick_seconds


@small_rule
def eviction_cost(workload: Record) -> float:
    """USD for one replica: the price of its waiting, for as long as it takes to start again."""
    return float(workload.waiting_price * workload.disruption_hours)


@rule
def evictions_allowed(workload: Record) -> int:
    """How many replicas an autoscaler may evict now."""
    return 0 if workload.do_not_disrupt else budget_allows(workload)


@small_rule
def budget_allows(workload: Record) -> int:
    """How many Ready replicas the workload's PodDisruptionBudget lets go now."""
    return int(max(0, workload.bound - workload.starved - workload.starting - _must_run(workload)))


@rule
def is_evictable(workload: Record) -> bool:
    """Could a replica be evicted once all of them run?"""
    return not workload.do_not_disrupt and _must_run(workload) < workload.wanted


@small_rule
def _must_run(workload: Record) -> int:
    wanted = workload.wanted
    if workload.max_unavailable == NEVER:
        needed = scaled_up(workload.min_available, workload.min_available_share, wanted)
    else:
        needed = wanted - scaled_up(
            workload.max_unavailable, workload.max_unavailable_share, wanted
        )
    return int(needed)


@small_rule
def _run(c: State, workload: Record, node: Record, pods: int) -> None:
    """Replicas that replace evicted ones hold up their disruption budget until they are Ready."""
    workload.started += pods
    node.served = True
    if workload.restarting > 0:
        again = min(pods, workload.restarting)
        workload.restarting -= again
        workload.starting += again
        workload.ready_at = c.clock.tick + ticks_in(c.settings, signed(workload.startup_seconds))


@small_rule
def _move_in(c: State, w: int, n: int) -> None:
    node, residents, (word, bit) = c.nodes[n], c.residents[n], place_of(n)
    c.hosts[word, w] |= bit
    carried = w
    for i in range(node.residents):
        residents[i], carried = min(residents[i], carried), max(residents[i], carried)
    residents[node.residents] = carried
    node.residents += 1


@small_rule
def _move_out(c: State, w: int, n: int) -> None:
    node, residents, (word, bit) = c.nodes[n], c.residents[n], place_of(n)
    c.hosts[word, w] &= ~bit
    node.residents -= 1
    for i in range(node.residents):
        residents[i] = residents[i + (residents[i] >= w)]


@small_rule
def _count(c: State, w: int, n: int, change: int) -> None:
    workload, node = c.workloads[w], c.nodes[n]
    c.placed[w, n].count += change
    c.replicas[w, node.zone].bound += change
    workload.bound += change
    workload.changed = True
    node.pods += change
    node.free_slots -= change
    node.free_cpu -= change * workload.cpu
    node.free_memory -= change * workload.memory
    node.without_cpu += change * (workload.cpu == 0)
    node.without_memory += change * (workload.memory == 0)
    c.fleet.requested_cpu += change * workload.cpu
    if workload.terms:
        add_to_tallies(c, w, n, change, 0)
    note_pod_event(c, n)


@rule
def _starve(workload: Record, node: Record, placed: Record, replicas: Record, change: int) -> None:
    placed.starved += change
    replicas.starved += change
    workload.starved += change
    workload.changed = True
    node.starved += change
