"""Features of the pool being decided, and of its zones and subnets."""

from zonewise.envs.core.compiler.jit import small_rule
from zonewise.envs.core.state.seen import SITUATION, SUBNET_SITUATION, ZONE_SITUATION
from zonewise.envs.observation.arithmetic import (
    LOG_2,
    MOST,
    ONE,
    Array,
    divide,
    ratio_table,
    take_logs,
)
from zonewise.envs.observation.names import FEATURES, POOL_RATIOS, SUBNET_RATIOS, ZONE_RATIOS
from zonewise.envs.view import Sight

_POOL = ratio_table(POOL_RATIOS, SITUATION)
_ZONE = ratio_table(ZONE_RATIOS, ZONE_SITUATION)
_SUBNET = ratio_table(SUBNET_RATIOS, SUBNET_SITUATION)
_HINTED_TRAFFIC = FEATURES["pool"].index("hinted_traffic")
_CLUSTER_VCPU = FEATURES["zones"].index("zone_cluster_vcpu")


@small_rule
def observe_pools(
    sight: Sight, pool: Array, zones: Array, subnets: Array, subnet_zones: Array
) -> None:
    """For a whole batch, all but the pool's features that compare it with what is on offer."""
    for b in range(len(pool)):
        divide(_POOL, sight.pool_rows[b], pool[b])
        for z in range(zones.shape[1]):
            divide(_ZONE, sight.zone_rows[b, z], zones[b, z])
        for s in range(subnets.shape[1]):
            divide(_SUBNET, sight.subnet_rows[b, s], subnets[b, s])
            for z in range(zones.shape[1]):
                subnet_zones[b, s, z] = sight.subnets[b, s].zone == z
    for ratios in (
        pool.reshape(pool.size),
        zones.reshape(zones.size),
        subnets.reshape(subnets.size),
    ):
        take_logs(ratios, -MOST, MOST)
    for b in range(len(pool)):
        for zone in zones[b]:
            zone[-1] = (zone[_CLUSTER_VCPU] - LOG_2) * min(pool[b, _HINTED_TRAFFIC], ONE)
