"""The fields of each kind of record in the state.

CPU is in millicores, memory in bytes, time in ticks and money in USD an hour, unless stated.
A "value" is the price of some pods, as the objective counts it.
"""

from typing import Any

import numpy as np

from zonewise.envs.core.state.codes import BLOCKERS, REASONS, WAIT_REASONS

INT, SMALL, SHORT, REAL, FLAG = np.int64, np.int32, np.int16, np.float64, np.bool_
# Unsigned, which spares the compiled rules a test for counting from the end.
INDEX, SHORT_INDEX = np.uint32, np.uint16


def record(**fields: Any) -> np.dtype[Any]:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


SETTINGS = record(
    ticks=INT,
    tick_seconds=INT,
    workloads=INT,
    pools=INT,
    any_terms=FLAG,  # among the workloads
    resources=INT,  # other than CPU and memory, that some pod requests
    warm=FLAG,
    history=FLAG,
    # VPC CNI
    prefix_delegation=FLAG,
    warm_interfaces=INT,
    warm_addresses=INT,
    minimum_addresses=INT,
    warm_prefixes=INT,
    # Market
    failure_delay=INT,
    reserved_bill=REAL,  # of the capacity reservations
    zonal_shift=FLAG,
    # Scale-down
    spot_to_spot=FLAG,
    respect_preferences=FLAG,
    min_nodes=INT,  # summed over the real pools
    delay_after_add=INT,
    expander=INT,
    # Objective
    imbalance_weight=REAL,
    vcpu_price=REAL,
    gb_price=REAL,
)

CLOCK = record(
    tick=INT,
    stage=INT,
    pool=INT,  # whose turn it is within the stage
    decisions=INT,
    like=INDEX,  # the first cluster of the batch with the same blueprint
    warm_rounds=INT,  # done so far
    key=INT,  # from the episode's seed, for policies that draw lots
    random=INT,  # state of the generator that breaks ties
    next_event=INT,
    quiet_until=INT,  # the next event's tick, since the events are seldom in cache
    hour=INT,
    slots=INT,  # node slots up to the last one in use
    queued=INT,  # entries of `queue`
    shortlisted=INT,  # entries of `shortlist`
    planned=INT,  # entries of `planned`
    counted=INT,  # whose terms the `domains` are counted for, or 0
    priced_pool=INT,  # whose offerings the price list holds, or NONE if it is out of date
    pending=INT,  # pods, after the last binding
    last_launch=INT,  # in a pool of cluster-autoscaler's
    takes_burstable=FLAG,  # as the real autoscalers do, where our policies shun it
    fleet_changed=FLAG,
    drain_due=FLAG,
    claims_left=SMALL,  # of an autoscaler's batch: see `planners.claim_book`
    claimed_action=SMALL,  # which launches the next of them
    # Reviews
    next_review=INT,
    reviewed=SMALL,  # pools that this one has finished with
    review_word=SMALL,  # of the sets of nodes: where the last look for candidates ended
    candidates=SMALL,  # nodes that the moves are about
    has_moved=FLAG,
    unit_price=REAL,  # of a USD of pods, on the best offering
    hinted_sizes=INT,  # a bit for each number of replicas that a small, hinted workload has
    # Replacements
    replaced_price=REAL,  # of the nodes on trial
    price_cap=REAL,  # which their replacement's instance price must be under
)

# Totals over the billed nodes.
FLEET = record(
    allocatable_cpu=INT,
    requested_cpu=INT,
    # Counted afresh in each tick in which the fleet changes
    bill=REAL,
    fullest_zone_share=REAL,
    largest_spot_pool_share=REAL,
    surplus_vcpu=REAL,  # summed over the pools
    recent_waiting=REAL,  # USD an hour, over the last hours
)

# A spread constraint, absent where max_skew is 0.
SPREAD = np.dtype([("max_skew", SMALL), ("min_domains", SMALL), ("honor_taints", FLAG)], align=True)

WORKLOAD = record(
    # Now
    wanted=SMALL,
    created=SMALL,  # pods that exist: the wanted ones and a rollout's surge
    bound=SMALL,
    starved=SMALL,  # bound, but with no address
    outdated=SMALL,  # bound, and of the revision being rolled away
    started=SMALL,  # began to run in this tick
    waiting=SMALL,  # wanted and not running, at the end of the last tick
    cohorts=SMALL,
    restarting=SMALL,  # evicted, and yet to run again
    starting=SMALL,  # running again, and not Ready until `ready_at`
    ready_at=SMALL,
    surplus=SMALL,  # running replicas by which the fullest zone exceeds an even share
    scale_in_surplus=SMALL,  # the part of it that scale-in made
    cross_zone_share=REAL,
    changed=FLAG,
    hinted=FLAG,
    single_zone=FLAG,
    constrained=FLAG,  # a node had room, but spread, anti-affinity or a volume forbade it
    # In the plan
    helpable=FLAG,  # some launch could take one of its pods
    on_closed_node=FLAG,  # only while the pending pods are planned
    unplaced=SMALL,
    on_booting=SMALL,
    claimed=SMALL,  # by the next claim
    zone_skew=SMALL,
    host_limit=SMALL,
    # In a trial of preemption
    victims=SHORT,
    reprieved=SHORT,  # turns that it has had
    # Fixed
    cpu=INT,
    memory=INT,
    price=REAL,
    waiting_price=REAL,
    disruption_hours=REAL,  # of waiting, that an eviction is charged
    startup_seconds=SMALL,  # from running to Ready
    gb_per_hour=REAL,  # for each wanted replica
    first_term=SMALL,
    terms=SMALL,
    priority=SMALL,
    preempts=FLAG,  # it may, and some workload has a lower priority
    follows=FLAG,  # it must be near other workloads' pods
    routing=SMALL,
    needs_address=FLAG,
    fits_a_type=FLAG,
    zone_anti_affinity=FLAG,
    host_anti_affinity=FLAG,
    zonal_volume=FLAG,
    do_not_disrupt=FLAG,
    guarded=FLAG,  # by that, a hold or a disruption budget
    default_spread=FLAG,  # its soft constraints are the scheduler's own, which autoscalers ignore
    hard_zone=SPREAD,
    hard_host=SPREAD,
    soft_zone=SPREAD,
    soft_host=SPREAD,
    # A count plus a share of the wanted replicas.
    min_available=SMALL,
    min_available_share=REAL,
    max_unavailable=SMALL,
    max_unavailable_share=REAL,
    surge=SMALL,
    surge_share=REAL,
    rollout_unavailable=SMALL,
    rollout_unavailable_share=REAL,
    hold=SMALL,  # for how long after its start a pod may not be evicted
    group_hold=SMALL,  # and for how long cluster-autoscaler spares its node
    fargate_pool=SMALL,
    fargate_cpu=INT,
    fargate_price=REAL,
)

# How a workload adds to a tally or is limited by one, or a pool's limit. See `kubernetes/terms`.
TERM = record(
    amount=INT,  # what a pod adds to the tally, or the limit
    kind=SMALL,
    tally=SMALL,
    trait=SMALL,  # the row of `traits` with the resource, or with the label's domains
    first_domain=SMALL,
    domains=SMALL,
    max_skew=SMALL,
    min_domains=SMALL,
    honor_taints=FLAG,
    selects_own=FLAG,
    # As last counted
    total=SMALL,
    floor=SMALL,  # on any hostname domain
)

TALLY = record(bound=INT, planned=INT)

# One value of a term's label. A node could be launched there if it is allowed.
DOMAIN = record(count=SMALL, allowed=FLAG, domain=FLAG, feasible=FLAG)

# One workload in one zone.
REPLICAS = record(
    bound=SMALL,
    starved=SMALL,
    outdated=SMALL,
    volumes=SMALL,
    hard_count=SMALL,  # as the scheduler's hard zone constraint counts them
    soft_count=SMALL,
    planned=SMALL,  # bound, as changed by the plan
    hints=SMALL,  # endpoints hinted to this zone
    hint_target=REAL,
    allowed=FLAG,  # some pool can run the workload here
    domain=FLAG,
    feasible=FLAG,
    scored=FLAG,
    coming=SMALL,  # gained by moves whose replacements are booting, while moves are listed
)

# One workload on one node.
PLACED = record(count=np.int16, starved=np.int16, outdated=np.int16, since=np.uint16)

COHORT = record(since=SMALL, count=SMALL)  # replicas that began to wait together

# Two cache lines, the first with what consolidation reads at every tick.
# The schema keeps a node under 10,000 pods and pod addresses, which SHORT can count.
NODE = record(
    free_memory=INT,
    free_cpu=SMALL,
    free_slots=SHORT,
    pods=SHORT,  # without DaemonSets
    planned_memory=INT,
    planned_cpu=SMALL,
    planned_pods=SHORT,
    residents=SHORT,  # entries of its row of `residents`
    price=REAL,  # with its pool's `node_cost`
    template=INDEX,
    last_event=SMALL,  # when a pod last came or went
    next_trial=SMALL,
    # At its last trial, its pods of this workload needed more spare room than there was.
    tight_workload=SHORT_INDEX,
    room_needed=SHORT,
    option=SHORT_INDEX,
    zone=SHORT_INDEX,
    fargate_workload=SHORT,
    phase=np.uint8,
    on_trial=FLAG,
    memory=INT,  # allocatable
    cpu=SMALL,
    vcpu=SMALL,
    without_cpu=SHORT,  # pods that request none, for which scoring assumes some
    without_memory=SHORT,
    max_pods=SHORT,
    starved=SHORT,
    pool=INDEX,
    pod_addresses=SHORT,  # the size of its pool
    address_pods=SHORT,  # pods that need an address, DaemonSets included
    addresses=SMALL,  # taken from the subnet: the pool and one for each interface
    due=SMALL,  # when it becomes Ready, fails or expires or, in a drain, is taken away
    declined_until=SMALL,
    unneeded_since=SMALL,
    short=FLAG,  # its address pool is below target
    served=FLAG,
    subnet=SHORT_INDEX,
    next_review=SMALL,
    most_mean_pods=SHORT,  # as its template's
    replacement=SMALL,  # the node whose readiness starts this one's drain
)

# One word of each set of nodes. See `node_sets`.
NODE_SETS = record(
    ready=INT,
    closed=INT,  # cordoned or draining
    held=INT,  # marked do-not-disrupt
    reserved=INT,  # in a capacity reservation
    recent=INT,  # a pod came or went since the destinations were listed
    watched=INT,  # may have a boot, a reclaim, a drain or addresses to see to
    destinations=INT,  # that evicted pods could move to, in this pass of scale-down
    blocked=(INT, len(BLOCKERS)),  # by why scale-down last left them. Fargate nodes are in none.
)

# A node under consideration by the scheduler, by scale-in or by scale-down.
CANDIDATE = record(
    score=INT,
    node=INDEX,
    fixed_score=SMALL,
    spread=SMALL,
    zone=SHORT_INDEX,
    pods=SHORT,
    siblings=SHORT,
    tried=SHORT_INDEX,  # of its residents, in a drain trial
    # Not about this node: a column for listing places in the shortlist, the feasible or the best.
    place=INDEX,
)

POOL = record(
    vcpu=INT,
    nodes=INT,  # billed ones
    limit=INT,
    boot_time=INT,
    first_term=SMALL,  # its limits other than on vCPU
    terms=SMALL,
    part_of=SMALL,  # the first pool that stands for the same NodePool
    weight=SMALL,
    fargate=FLAG,
    static=FLAG,
    uses_reservations=FLAG,
    only_reserved=FLAG,  # it buys nothing else on demand
    node_cost=REAL,  # of each node besides its instance: disks and licences
    # Disruption
    karpenter_rule=FLAG,
    only_empty=FLAG,
    manage=np.uint8,
    next_part=SMALL,  # in the ring of pools that make up one real pool
    moved_at=SMALL,
    moved_cost=np.float32,  # what evictions by moves had lately cost by then
    retired=SMALL,  # nodes that this review has deleted
    min_nodes=SMALL,
    max_nodes=SMALL,  # or NONE
    grace=SMALL,  # consolidateAfter, or cluster-autoscaler's unneeded time
    lifetime=SMALL,
    drain_time=SMALL,  # after which a draining node goes, whatever is on it
    utilisation_threshold=REAL,
    # The tightest budgets in force, by reason
    budget_nodes=(SMALL, len(REASONS)),
    budget_share=(REAL, len(REASONS)),
    # Totals over the workloads that may use it.
    wanted_pods=INT,
    wanted_cpu=INT,
    wanted_memory=INT,
    wanted_value=REAL,
    wanted_waiting=REAL,
    spread_value=REAL,  # of the workloads that declare a zone spread
    value_times_cpu=REAL,
    # History of wanted_value.
    last_value=REAL,
    recent_value=REAL,
    usual_value=REAL,
    peak_value=REAL,
    rises=REAL,  # mean upward movement a minute
    churn=REAL,  # the same over a longer time
)

POOL_ZONE = record(vcpu=INT, nodes=INT, allowed=FLAG)

ZONE = record(
    ready_cpu=INT,
    vcpu=INT,
    down_until=SMALL,
    noticed_at=SMALL,  # when its outage becomes known
    refused_at=INT,
    up=FLAG,
    live=FLAG,  # up, as far as a policy knows
)

SUBNET = record(
    zone=INT,  # NONE for padding
    free=INT,
    free_prefixes=INT,
    of_pods=INDEX,  # where its nodes' pods get addresses: itself, but for custom networking
    stated_free=INT,  # what the listed nodes leave free, or NONE
    stated_prefixes=INT,
    refused_at=INT,
)

# One instance type with one capacity type.
OPTION = record(
    vcpu=INT,
    memory=INT,
    interfaces=INT,
    addresses_per_interface=INT,
    group_priority=INT,  # of its cluster-autoscaler node groups, or NONE if it has none
)

# A new node of one pool, zone and option.
TEMPLATE = record(
    free_memory=INT,  # after DaemonSets
    memory=INT,
    free_cpu=SMALL,
    cpu=SMALL,
    free_slots=np.int16,
    max_pods=np.int16,
    address_pods=np.int16,
    most_mean_pods=np.int16,  # that its other resources than CPU and memory allow
    allowed=FLAG,
    shunned=FLAG,  # burstable, in a pool that did not ask for that
    reach=np.float32,
)

# One option in one zone.
OFFERING = record(
    price=np.float32,
    risk=np.float32,
    out_until=SMALL,  # hidden from policies
    refused_at=SMALL,
    refusals=SMALL,  # since the last three hours without one
    troubled_at=SMALL,  # the last refusal or reclaim
    reserved=SMALL,  # places in its reservations that no node has
)

# In a BUDGET event, `zone` is the reason, `target` the pool and `until` the count of nodes.
EVENT = record(tick=INT, kind=INT, zone=INT, target=INT, until=INT, share=REAL)

METERS = record(
    # The objective's parts, in USD. They come first, so that they can be read as one block.
    bill=REAL,
    traffic=REAL,
    waiting=REAL,
    disruption=REAL,
    imbalance=REAL,
    # Counts
    evictions=REAL,
    launches=REAL,
    refused_launches=REAL,
    unused_launches=REAL,
    reclaimed_nodes=REAL,
    worst_event_replicas=REAL,
    cross_zone_gb=REAL,
    # Sums over ticks
    waited=(REAL, len(WAIT_REASONS)),
    stayed=(REAL, len(BLOCKERS)),
    fullest_zone_share=REAL,
    largest_spot_pool_share=REAL,
    ticks_with_nodes=REAL,
    requested_cpu=REAL,
    allocatable_cpu=REAL,
    hinted=REAL,
    hintable=REAL,
    single_zone=REAL,
    replicated=REAL,
    surplus=REAL,
    scale_in_surplus=REAL,
    # In the last tick
    burn=REAL,  # all parts but waiting and disruption
)
