"""The `random-teams` family: clusters as exports show them, with a few small services or dozens."""

from dataclasses import dataclass
from typing import ClassVar

from zonewise.envs.scenario.catalogue import built_in_types
from zonewise.envs.scenario.dice import Dice
from zonewise.envs.scenario.random_family import (
    MAX_TYPES,
    Document,
    RandomFamily,
    inherited_nodes,
    random_cluster,
    random_subnets,
    random_workload,
)
from zonewise.envs.scenario.random_pods import add_startup_times
from zonewise.envs.scenario.workloads import ZONE_KEY


@dataclass(frozen=True)
class TeamsFamily(RandomFamily):
    name: ClassVar[str] = "random-teams"

    def member(self, dice: Dice) -> Document:
        """A `random` cluster's market and first pool, under a calm load and on an aged fleet."""
        zones = dice.pick(2, 3, 3, 3)
        cluster = random_cluster(dice, zones, types=MAX_TYPES)
        tiny = dice.happens(0.3)
        autoscaled = dice.pick(0, 0.2, 0.4, 0.7)
        demand = {"dailySwing": dice.scale(1.5, 4), "peakHour": dice.between(0, 24)}
        workloads = [
            _service(dice, f"w{index}", demand if dice.happens(autoscaled) else None)
            for index in range(round(dice.scale(1, 6) if tiny else dice.scale(15, 70)))
        ]
        add_startup_times(dice, workloads)
        pods = sum(each["replicas"] for each in workloads)
        vcpu = (
            sum(each["replicas"] * int(each["requests"]["cpu"][:-1]) for each in workloads) / 1000
        )
        kept = ("name", "instanceTypes", "capacityTypes", "bootTime", "disks", "burstable")
        pool = {key: value for key, value in cluster["nodePools"][0].items() if key in kept}
        if dice.happens(0.25):
            pool["capacityTypes"] = ["on-demand"]
        idle = pool | {"name": "idle", "taints": [{"key": "idle"}]}
        subnets = random_subnets(dice, zones, None, 200 + 30 * vcpu + 4 * pods)
        return cluster | {
            "name": self.name,
            "history": dice.happens(0.7),  # as advice and the controller have none
            "subnets": subnets,
            "nodePools": [pool, idle] if dice.happens(0.3) else [pool],
            "nodes": _few_nodes(dice, pool, subnets)
            if tiny
            else inherited_nodes(dice, pool, subnets, 1.3 * vcpu),
            "workloads": workloads,
        }


def _few_nodes(dice: Dice, pool: Document, subnets: list[Document]) -> list[Document]:
    """Chosen with no regard to the load, as a trial cluster's are."""
    catalogue = built_in_types()
    small = [name for name in pool["instanceTypes"] if catalogue[name].cpu <= 16_000]
    node = {"pool": pool["name"], "instanceType": dice.pick(*small), "capacityType": "on-demand"}
    return [
        node | {"subnet": dice.pick(*subnets)["name"], "count": 1}
        for _ in range(dice.pick(1, 1, 2, 3))
    ]


def _service(dice: Dice, name: str, demand: Document | None) -> Document:
    """Most have a few replicas, and none says what traffic it carries."""
    replicas = round(dice.scale(1, 6) * dice.pick(1, 1, 1, 3, 10))
    workload = random_workload(dice, name, 0, dice.scale(0.1, 1.5), strictness=0.3)
    workload |= {"replicas": replicas, "rollouts": {"perDay": dice.pick(0, 0, 0, 0.5)}}
    workload.pop("service", None)
    if replicas > 6:
        spread = [c for c in workload["topologySpreadConstraints"] if c["topologyKey"] == ZONE_KEY]
        workload |= {"antiAffinity": [], "zonalVolume": False, "topologySpreadConstraints": spread}
    if replicas > 1 and demand:
        bounds = {"minReplicas": max(1, replicas // 3), "maxReplicas": 3 * replicas}
        workload["autoscaling"] = demand | bounds
    if replicas > 1 and dice.happens(0.3):
        workload["disruptionBudget"] = {"maxUnavailable": 1}
    return workload
