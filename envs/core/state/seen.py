"""The records that a policy sees: what an operator could know at a decision, about one pool.

Their figures are float32, so that features can read a record as a row of numbers.
"""

import numpy as np

from zonewise.envs.core.state.codes import MOST_MERGED
from zonewise.envs.core.state.records import SMALL, record

_SEEN = np.float32

SITUATION = record(
    one=_SEEN,
    provision=_SEEN,
    replace=_SEEN,
    review=_SEEN,
    fargate=_SEEN,
    history=_SEEN,
    karpenter_rule=_SEEN,
    hour=_SEEN,  # of the day
    grace_minutes=_SEEN,  # how long scale-down leaves an idle node
    only_empty=_SEEN,  # no node with pods may be retired
    node_cost=_SEEN,  # the part of each offering's price that is not for the instance
    boot_minutes=_SEEN,
    failure_minutes=_SEEN,
    imbalance_weight=_SEEN,
    zones=_SEEN,  # live ones that the pool may use
    nodes=_SEEN,
    vcpu=_SEEN,
    fullest_vcpu=_SEEN,
    vcpu_limit=_SEEN,
    bill=_SEEN,
    busy_bill=_SEEN,  # of the nodes where a pod came or went within the grace
    recent_waiting=_SEEN,  # what it has lately cost the cluster, as a share of its bill
    capacity=_SEEN,  # value that its nodes hold when full
    headroom=_SEEN,  # value that they could still take
    booting=_SEEN,  # capacity in flight
    cpu_used=_SEEN,  # share of its nodes' allocatable
    memory_used=_SEEN,
    wanted_vcpu=_SEEN,
    wanted_gib=_SEEN,
    wanted_pods=_SEEN,
    wanted_value=_SEEN,
    wanted_waiting=_SEEN,
    recent_value=_SEEN,
    usual_value=_SEEN,
    peak_value=_SEEN,
    rises=_SEEN,
    churn=_SEEN,
    pod_vcpu=_SEEN,  # of a typical pod, weighted by value
    spread_value=_SEEN,
    outdated_value=_SEEN,  # that rolling updates have yet to replace
    unplaced_pods=_SEEN,
    unplaced_value=_SEEN,
    unplaced_waiting=_SEEN,
    unplaced_surge=_SEEN,  # the value of those that only a rolling update waits for
    eviction_cost=_SEEN,  # USD, if they are evicted for a replacement
    replaced_price=_SEEN,
    replaced_capacity=_SEEN,
    quiet_minutes=_SEEN,  # since a pod last came to or left the nodes to be replaced
    crowding=_SEEN,  # value of replicas above their workload's even share
    starved_pods=_SEEN,
    free_addresses=_SEEN,
    held_addresses=_SEEN,
    hinted_traffic=_SEEN,  # USD an hour that hangs on hints by zone CPU
    lost_traffic=_SEEN,  # the part of it that is paid now, and that level zones would save
)

ZONE_SITUATION = record(
    one=_SEEN,  # 0 for a zone that is down, or that the pool cannot use
    free=_SEEN,  # addresses in the pool's subnets there
    nodes=_SEEN,
    vcpu=_SEEN,
    cluster_vcpu=_SEEN,  # over all pools
    headroom=_SEEN,
    lacking=_SEEN,  # value of replicas below their workload's even share
    crowding=_SEEN,
    leading=_SEEN,  # value of the workloads that have no more replicas in any other zone
    trailing=_SEEN,  # and no fewer
    best_free=_SEEN,  # addresses in its emptiest subnet
    takeable_value=_SEEN,  # of the unplaced pods that may go there
    # An even share among the zones, for comparison
    even_vcpu=_SEEN,
    even_cluster_vcpu=_SEEN,
    even_value=_SEEN,
    wanted_value=_SEEN,
    even_held=_SEEN,
)

SUBNET_SITUATION = record(
    one=_SEEN,  # 0 for a subnet that the pool cannot use
    free=_SEEN,  # addresses, less those that booting nodes are about to take
    best_free=_SEEN,  # in the emptiest subnet of its zone
    starved_pods=_SEEN,
)

# One way to retire some nodes. Sums are in USD an hour, and changes are after less before.
MOVE = record(
    count=SMALL,  # of `nodes`
    subnet=SMALL,  # of the replacement, or NONE
    option=SMALL,
    one=_SEEN,
    replaces=_SEEN,
    merges=_SEEN,  # the log, to base 2, of their number
    crosses=_SEEN,  # to another zone
    price=_SEEN,  # of the nodes that go
    old_share=_SEEN,  # their vCPU, over a zone's even share of the demand, and at most 1
    quiet_minutes=_SEEN,  # since a pod last came to or left them
    pods=_SEEN,
    starved_pods=_SEEN,
    value=_SEEN,  # what their pods would cost, packed on the best offering
    spilled=_SEEN,  # the price of those that go to nodes which are there already
    stranding=_SEEN,  # 1 if the largest of those has no place to spare
    eviction_cost=_SEEN,  # USD
    drain_rounds=_SEEN,  # that PodDisruptionBudgets would take
    saving=_SEEN,
    room=_SEEN,  # the change in capacity, at the best offering's price
    tightening=_SEEN,  # the part of a loss of room that rising demand would soon want
    shortfall=_SEEN,  # the change in the waiting to expect
    replica_imbalance=_SEEN,
    pool_imbalance=_SEEN,
    unevenness=_SEEN,  # a smooth measure of the first
    tilt=_SEEN,  # and of the second
    thinning=_SEEN,  # capacity taken from the zones with least headroom
    traffic=_SEEN,  # the change in it, as hints go off or on
    hint_skew=_SEEN,  # the change in the zones' skew of CPU, times the traffic that hangs on it
    to_spot=_SEEN,
    risk=_SEEN,  # the change in price, weighted by the spot-capacity signal
    trouble=_SEEN,  # of the replacement's offering
    address_share=_SEEN,  # of its subnet's free addresses, once it is full
    zone_share=_SEEN,  # the same for it
    restlessness=_SEEN,  # what evictions by moves have lately cost, as a share of the pool's bill
    nodes=(SMALL, MOST_MERGED),
)
