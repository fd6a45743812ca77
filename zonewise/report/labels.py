"""The policies and the columns of episodes.csv in an operator's words."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from zonewise.report.formats import fine_percent, number, usd

LOWER, NEITHER, HIGHER = -1, 0, 1


class Measure(NamedTuple):
    label: str
    write: Callable[..., str] = number
    better: int = LOWER


POLICIES = {
    "pretrained": "The trained network that comes with zonewise",
    "pretrained-launches": "The same network, while the autoscaler scales down",
    "pretrained-retirements": "The same network, while Karpenter launches",
    "heuristic": "A tuned linear score for each possible launch and move",
    "karpenter": "A model of Karpenter's launch choices",
    "karpenter-tuned": "That model, with the best consolidation settings for each scenario",
    "cluster-autoscaler": "A model of cluster-autoscaler's choice of node group",
    "cluster-autoscaler-balanced": "A model of cluster-autoscaler, balancing similar groups",
    "random": "Draws lots among the legal actions",
}

PARTS = {
    "Real dollars": {
        "bill": Measure("Instance bill", usd),
        "traffic": Measure("Cross-zone traffic", usd),
    },
    "Priced penalties": {
        "waiting": Measure("Waiting", usd),
        "disruption": Measure("Disruption", usd),
        "imbalance": Measure("Imbalance", usd),
    },
    "Together": {
        "total": Measure("Total", usd),
        "floor": Measure("Floor", usd),
        "bill_floor": Measure("Floor of bill, traffic and waiting", usd),
        "excess": Measure("Excess", usd),
    },
}

OPERATOR_MEASURES = {
    "Scheduling": {
        "p50_minutes_to_running": Measure("Minutes to running, p50"),
        "p99_minutes_to_running": Measure("Minutes to running, p99"),
        "waiting_pod_minutes": Measure("Pod-minutes waiting"),
        "starved_pod_minutes": Measure("Pod-minutes with no address"),
        "evictions": Measure("Evictions"),
    },
    "Balance and exposure": {
        "fullest_zone_share": Measure("Fullest zone's share of vCPU", fine_percent),
        "single_zone_share": Measure("Workloads wholly in one zone", fine_percent),
        "largest_spot_pool_share": Measure("Largest spot pool's share of vCPU", fine_percent),
        "worst_event_replicas": Measure("Replicas lost in the worst event"),
        "hints_on_share": Measure("Time with hints on", fine_percent, HIGHER),
        "cross_zone_gb": Measure("Cross-zone GB"),
    },
    "Fleet": {
        "utilisation": Measure("Share of CPU requested", fine_percent, HIGHER),
        "launches": Measure("Launches"),
        "refused_launches": Measure("Refused launches"),
        "unused_launches": Measure("Launches never used"),
        "reclaimed_nodes": Measure("Spot nodes reclaimed"),
    },
}


def _reasons(**labels: str) -> dict[str, Measure]:
    return {column: Measure(label, number, NEITHER) for column, label in labels.items()}


WHY_PODS_WAITED = {
    "Shaped by the policy's launches": _reasons(
        waited_booting="Their node was booting",
        waited_starved="Their subnet had no address",
        waited_not_launched="A node would have helped, and none was launched",
        waited_no_capacity="No launch was possible: sold out, or at a limit",
        waited_starting="They were starting again after an eviction or a reclaim",
    ),
    "No provisioner could fix": _reasons(
        waited_constraint="Spread, anti-affinity or a volume forbade the nodes with room",
        waited_no_fit="They fit no instance type",
    ),
}

WHY_NODES_STAYED = {
    "Shaped by the policy's launches": _reasons(
        stayed_needed="Needed by their pods",
        stayed_declined="The policy declined a cheaper replacement",
    ),
    "Held by the cluster's own rules": _reasons(
        stayed_too_recent="The scale-down delay had not passed",
        stayed_spread="A spread constraint forbade moving their pods",
        stayed_disruption_budget="A pod disruption budget, or do-not-disrupt",
        stayed_node_budget="A node budget, or the pool's minimum size",
    ),
}

WHY_REPLICAS_WERE_SKEWED = {
    "No provisioner could fix": {
        "skew_from_scale_in_share": Measure(
            "Left by scale-in, which ignores zones", fine_percent, NEITHER
        )
    }
}


def not_empty(
    groups: Mapping[str, Mapping[str, Measure]], measured: Collection[str]
) -> dict[str, dict[str, Measure]]:
    kept = {
        title: {c: m for c, m in group.items() if c in measured} for title, group in groups.items()
    }
    return {title: group for title, group in kept.items() if group}


# What a policy can be said to give up: real dollars first, then in an operator's units.
TRADE_OFFS = PARTS["Real dollars"] | {
    column: measure
    for group in OPERATOR_MEASURES.values()
    for column, measure in group.items()
    if column != "cross_zone_gb"  # it is there in dollars
}
