"""Features of the pool being decided, and of its zones and subnets."""

from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.state.arrays import Table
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
def observe_pool(
    sight: Sight, b: int, pool: Array, zones: Array, subnets: Array, subnet_zones: Array
) -> None:
    """All but the pool's features that compare it with what is on offer."""
    _log_ratios(_POOL, sight.pool_rows[b], pool)
    for z in range(len(zones)):
        _log_ratios(_ZONE, sight.zone_rows[b, z], zones[z])
        zones[z, -1] = (zones[z, _CLUSTER_VCPU] - LOG_2) * min(pool[_HINTED_TRAFFIC], ONE)
    for s in range(len(subnets)):
        _log_ratios(_SUBNET, sight.subnet_rows[b, s], subnets[s])
        for z in range(len(zones)):
            subnet_zones[s, z] = sight.subnets[b, s].zone == z


@rule
def _log_ratios(table: Table, row: Array, out: Array) -> None:
    divide(table, row, out)
    take_logs(out[: len(table)], -MOST, MOST)
