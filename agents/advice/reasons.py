"""Advice in an operator's words.

A reason states facts that the policy saw. It makes no claim about how they were weighed.
"""

from zonewise.envs.building.blueprint import Blueprint
from zonewise.envs.core.state.arrays import Record
from zonewise.envs.scenario.base import CAPACITY_TYPES
from zonewise.envs.stepping.simulator import Simulator
from zonewise.envs.view import ClusterView

FITS_A_NODE = (
    "A running node has room in the model. If they stay Pending, a rule that is not modelled "
    "holds them back: see `kubectl describe pod`."
)
FITS_A_BOOTING_NODE = "A node that is still booting has room."
FITS_ONCE_LEVEL = "A running node has room, once hard spread or affinity lets them in."
PREEMPTS = "A running node has room, or will once they preempt pods of a lower priority."
POLICY_WAITS = "A launch could take them, but this policy launches none now."
NOT_MODELLED = "Left out of the model, since {}."

SPOT_PRICES_ASSUMED = (
    "Spot prices that were not given are assumed to be {:.0%} of on-demand. For real ones, pass "
    "--spot-prices with the output of `aws ec2 describe-spot-price-history`."
)
CPU_CREDITS = (
    "CPU credits are not priced. A burstable (T) type's price covers only its baseline share of "
    "each vCPU: kept busy, it costs several times as much, or is throttled."
)
FARGATE_CONTROL = (
    "Fargate picks each pod's subnet from its profile, and ignores spread constraints. To choose "
    "the subnet, make a Fargate profile for each subnet, with a label in its selector, and run "
    "one Deployment for each label."
)
STAYS = {  # by the blocker's name
    "needed": "is not Ready, or its pool lets only empty nodes go",
    "too_recent": "had a pod come or go within consolidateAfter",
    "disruption_budget": "is held by do-not-disrupt, a PodDisruptionBudget or a rule not modelled",
}


def for_retirement(simulator: Simulator, move: Record, slots: list[int]) -> str:
    plan, nodes = simulator.episodes[0].plan, simulator.state.nodes[0, slots]
    said = [
        f"The {CAPACITY_TYPES[node['option'] % 2]} {plan.types[node['option'] // 2].name} in "
        f"{plan.zones[node['zone']]} has {1 - node['free_cpu'] / node['cpu']:.0%} of its CPU and "
        f"{1 - node['free_memory'] / node['memory']:.0%} of its memory requested."
        for node in nodes
    ]
    if len(nodes) > 2:
        used = (1 - nodes[f"free_{name}"].sum() / nodes[name].sum() for name in ("cpu", "memory"))
        said = ["They have {:.0%} of their CPU and {:.0%} of their memory requested.".format(*used)]
    if move["pods"] and not move["replaces"]:
        said.append("Its pods fit on the other nodes.")
    elif move["spilled"]:
        said.append("Some pods fit on the other nodes, and the replacement takes the rest.")
    if imbalance := move["replica_imbalance"] + move["pool_imbalance"]:
        said.append(f"The zones end up {'less' if imbalance > 0 else 'more'} even.")
    return " ".join(said)


def for_launch(plan: Blueprint, view: ClusterView, action: int) -> str:
    s, option = divmod(action, len(view.is_spot))
    z = int(view.subnet_zone[0, s])
    fit = [] if view.pool.fargate[0] else [_fit(view, z, option)]
    return " ".join([*fit, _zone(view, z, plan.zones[z]), _addresses(view, s, z, option)])


def _fit(view: ClusterView, z: int, option: int) -> str:
    offerings, at = view.offerings, (0, z, option)
    legal = offerings.legal[0] > 0
    best = (offerings.price[0][legal] / offerings.value[0][legal]).min()
    premium = offerings.price[at] / offerings.value[at] / best - 1
    price = "the lowest" if premium < 0.005 else f"{premium:.0%} above the lowest"
    return (
        f"Its pods request {offerings.cpu[at]:.3g} of its {offerings.vcpu[at]:g} vCPU and "
        f"{offerings.memory[at]:.1f} of its {view.options.memory[0, option] / 2**30:g} GiB. "
        f"For what it takes, its price is {price} on offer."
    )


def _zone(view: ClusterView, z: int, name: str) -> str:
    vcpu, usable = view.zones.vcpu[0], view.zones.one[0] > 0
    if usable.sum() == 1:
        return f"The pool can launch only in {name}."
    if (view.offerings.legal[0] > 0).any(axis=1).sum() == 1:
        return f"These pods can go only to {name}."
    if vcpu[z] == 0:
        return f"The pool has no node in {name} yet."
    least = ", the least of any zone" if vcpu[z] <= vcpu[usable].min() else ""
    return f"{name} has {vcpu[z] / vcpu.sum():.0%} of the pool's vCPU{least}."


def _addresses(view: ClusterView, s: int, z: int, option: int) -> str:
    free, needed = view.subnets.free[0, s], view.offerings.addresses[0, z, option]
    if needed > free:
        return (
            f"Warning: it wants {needed:,.0f} addresses and the subnet has {free:,.0f}, so its "
            "pods may not start."
        )
    return f"It takes {needed:,.0f} of the subnet's {free:,.0f} free addresses."
