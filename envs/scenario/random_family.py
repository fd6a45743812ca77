"""The `random` family: a new cluster for each episode, across all that the simulator models."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar

import numpy as np

from zonewise.envs.scenario.catalogue import built_in_types
from zonewise.envs.scenario.dice import Dice
from zonewise.envs.scenario.load import Overrides, parse_scenario
from zonewise.envs.scenario.random_disruption import add_disruption
from zonewise.envs.scenario.random_nodes import usual_types, vary_nodes
from zonewise.envs.scenario.random_pods import add_pod_rules
from zonewise.envs.scenario.schema import Scenario
from zonewise.envs.scenario.workloads import HOSTNAME_KEY, ZONE_KEY

MAX_SUBNETS, MAX_ZONES, MAX_TYPES = 6, 4, 16

Document = dict[str, Any]


@dataclass(frozen=True)
class RandomFamily:
    overrides: Overrides = field(default_factory=dict)
    name: ClassVar[str] = "random"

    def draw(self, rng: np.random.Generator) -> Scenario:
        return parse_scenario(self.member(Dice(rng)), self.name, self.overrides)

    def as_stored(self) -> Document:
        """For a run or a sweep: the overrides, and the name unless it is `random`."""
        return dict(self.overrides) | ({"family": self.name} if self.name != "random" else {})

    def member(self, dice: Dice) -> Document:
        return random_cluster(dice)

    def largest(self) -> Scenario:
        """A member with the most subnets, zones and types that any has."""
        dice = Dice(np.random.default_rng(0))
        document = random_cluster(dice, MAX_ZONES, MAX_SUBNETS, MAX_TYPES)
        return parse_scenario(document, self.name, self.overrides)


def random_cluster(
    dice: Dice, zones: int | None = None, subnets: int | None = None, types: int | None = None
) -> Document:
    zones = zones or (1 if dice.happens(0.03) else dice.pick(2, 3, 3, 3, 3, 4))
    vcpu = dice.scale(20, 300) if dice.happens(0.95) else dice.scale(300, 1500)
    pod_scale = dice.scale(0.3, 2) * max(
        1, vcpu / 400
    )  # large clusters keep to a few thousand pods
    shares = [dice.scale(1, 12) for _ in range(dice.pick(3, 5, 8, 10, 12, 14))]
    demand = {
        "dailySwing": dice.scale(1.2, 5),
        "peakHour": dice.between(0, 24),
        "noise": dice.scale(0.02, 0.7),
        "burstsPerDay": dice.scale(0.1, 3),
    }
    strictness, batch_share = dice.between(0, 0.9), dice.pick(0, 0, 0.1, 0.4)
    autoscaled = dice.between(0.1, 1.1)
    workloads = []
    for index, share in enumerate(shares):
        workload = random_workload(
            dice, f"w{index}", vcpu * share / sum(shares), pod_scale, strictness
        )
        if index > 0 and dice.happens(batch_share):
            workload |= _batch(dice, workload["replicas"])
        elif index == 0 or dice.happens(autoscaled):
            workload["autoscaling"] = random_autoscaling(dice, workload["replicas"], demand)
        workloads.append(workload)
    if dice.happens(0.15):  # a few replicas that carry much of the cluster's traffic
        replicas = zones * dice.pick(1, 1, 2)
        service = {"routing": "auto", "gbPerReplicaHour": vcpu * dice.scale(0.1, 1.5) / replicas}
        edge = random_workload(dice, "edge", 1, pod_scale, strictness=1)
        workloads.append(edge | {"replicas": replicas, "service": service, "antiAffinity": []})
    pods = sum(workload["replicas"] for workload in workloads)
    karpenter = dice.happens(0.75)
    network = random_subnets(dice, zones, subnets, 6 * vcpu + 1.5 * pods)
    pools = _pools(dice, workloads, vcpu, types or dice.pick(6, 10, 16, 16))
    cluster = {
        "version": 2,
        "name": "random",
        "history": dice.happens(0.9),
        "start": "warm",
        "subnets": network,
        "cni": dice.pick({}, {}, {}, {}, {"warmIpTarget": 3}, {"prefixDelegation": True}),
        "nodePools": pools,
        "nodes": inherited_nodes(dice, pools[0], network, vcpu) if dice.happens(0.35) else [],
        "daemonSets": [
            {"name": "aws-node", "hostNetwork": True, "requests": {"cpu": "50m"}},
            {"name": "kube-proxy", "hostNetwork": True, "requests": {"cpu": "100m"}},
            {"name": "agent", "requests": _requests(dice.scale(0.01, 0.3), dice.scale(1, 4))},
        ],
        "workloads": workloads,
        "market": _market(dice, zones, karpenter),
        "scaleDown": {
            "rule": "karpenter" if karpenter else "cluster-autoscaler",
            "consolidateAfter": dice.pick("0s", "0s", "1m", "2m", "5m", "5m", "10m", "15m"),
            "spotToSpot": dice.happens(0.1),
        },
        "objective": {} if dice.happens(0.6) else _weights(dice),
    }
    add_disruption(dice, cluster, vcpu)
    add_pod_rules(dice, cluster, vcpu, MAX_TYPES - len(pools[0]["instanceTypes"]))
    vary_nodes(dice, cluster, vcpu, MAX_SUBNETS)
    return cluster


def random_workload(
    dice: Dice, name: str, vcpu: float, pod_scale: float, strictness: float
) -> Document:
    """About `vcpu` of replicas. `strictness` is the chance that they declare a zone spread."""
    cpu = min(dice.scale(0.15, 1.5) * pod_scale, 6)
    replicas = max(2, round(vcpu / cpu))
    workload: Document = {
        "name": name,
        "replicas": replicas,
        "requests": _requests(cpu, dice.scale(1, 6)),
        "rollouts": {"perDay": dice.pick(0, 0.5, 1, 3), "maxUnavailable": dice.pick(0, "25%")},
        "topologySpreadConstraints": [],
    }
    if dice.happens(strictness):
        when = dice.pick("DoNotSchedule", "ScheduleAnyway")
        spread = {"topologyKey": ZONE_KEY, "whenUnsatisfiable": when, "maxSkew": dice.pick(1, 1, 2)}
        workload["topologySpreadConstraints"].append(spread)
    if replicas <= 6 and dice.happens(0.15):
        workload["topologySpreadConstraints"].append({"topologyKey": HOSTNAME_KEY})
    elif replicas <= 6 and dice.happens(0.15):
        workload |= {"antiAffinity": [HOSTNAME_KEY], "zonalVolume": dice.happens(0.5)}
    if dice.happens(0.2):
        workload["disruptionBudget"] = {"maxUnavailable": dice.pick(1, "10%", "25%")}
    if dice.happens(0.25):
        routing = dice.pick("off", "auto", "auto", "same-zone")
        gigabytes = round(dice.scale(0.1, 3) * dice.pick(1, max(1, 12 / replicas)), 2)
        workload["service"] = {"routing": routing, "gbPerReplicaHour": gigabytes}
    if dice.happens(0.06):
        workload["nodeSelector"] = {"karpenter.sh/capacity-type": "on-demand"}
    elif dice.happens(0.06):
        workload["nodeSelector"] = {"kubernetes.io/arch": "amd64"}
    return workload


def random_autoscaling(dice: Dice, replicas: int, demand: Document) -> Document:
    return demand | {
        "minReplicas": max(1, replicas // 4),
        "maxReplicas": 4 * replicas,
        "peakHour": (demand["peakHour"] + dice.between(-2, 2)) % 24,
        "burstSize": dice.scale(1.3, 3),
        "burstDuration": f"{round(dice.scale(5, 60))}m",
    }


def _requests(vcpu: float, gib_per_vcpu: float) -> Document:
    return {"cpu": f"{round(1000 * vcpu)}m", "memory": f"{round(1024 * vcpu * gib_per_vcpu)}Mi"}


def _batch(dice: Dice, replicas: int) -> Document:
    jobs = {
        "jobsPerDay": dice.scale(4, 48),
        "parallelism": max(1, round(replicas * dice.scale(0.3, 2))),
        "duration": f"{round(dice.scale(8, 120))}m",
    }
    return {"replicas": 0, "batch": jobs, "defaultSpread": False, "rollouts": {}} | {
        "topologySpreadConstraints": [],
        "doNotDisrupt": dice.happens(0.3),
    }


def random_subnets(
    dice: Dice, zones: int, count: int | None, usual_addresses: float
) -> list[Document]:
    """Roomy subnets or, in a third of clusters, ones that careless launches run dry."""
    count = count or min(MAX_SUBNETS, zones * dice.pick(1, 2))
    tightness = dice.scale(1.3, 4) if dice.happens(0.35) else dice.scale(6, 60)
    subnets = []
    for s in range(count):
        free = int(np.clip(usual_addresses * tightness * dice.scale(0.5, 2) / count, 40, 60_000))
        bits = (free + 5).bit_length()
        cidr, held = f"10.{s}.0.0/{32 - bits}", 2**bits - 5 - free
        zone = "abcd"[s % zones]
        subnets.append(
            {"name": f"{zone}{s // zones + 1}", "zone": zone, "cidr": cidr, "heldByOthers": held}
        )
    return subnets


def _pools(dice: Dice, workloads: list[Document], vcpu: float, count: int) -> list[Document]:
    is_modern = dice.happens(0.5)
    largest = 1000 * dice.pick(8, 16, 16, 32, 64, 192) * (2 if vcpu > 400 else 1)
    arches = dice.pick(("amd64",), ("amd64", "arm64"))
    # One general-purpose type that every pod fits, and a sample of the catalogue.
    anchor = f"{dice.pick('m5', 'm6i', 'm6a', 'm7i')}.4xlarge"
    choices = [name for name in _choices(is_modern, largest, arches) if name != anchor]
    pool: Document = {
        "name": "general",
        "instanceTypes": [anchor, *dice.sample(choices, count - 1)],
        "limits": {"cpu": round(max(200, 8 * vcpu))},
        "bootTime": dice.pick("1m", "1m", "1m", "2m", "3m"),
    }
    pools = [pool | {"capacityTypes": ["on-demand"]} if dice.happens(0.2) else pool]
    if dice.happens(0.2):
        capacity = dice.pick(["on-demand"], ["spot", "on-demand"])
        taints = [{"key": "dedicated"}]
        pools.append(pool | {"name": "dedicated", "taints": taints, "capacityTypes": capacity})
        for workload in workloads[1 : dice.pick(2, 3)]:
            workload["nodeSelector"] = {"karpenter.sh/nodepool": "dedicated"}
            workload["tolerations"] = [{"key": "dedicated", "operator": "Exists"}]
    if dice.happens(0.12):
        pools.append({"name": "serverless", "fargate": True})
        for index in range(dice.pick(1, 2, 4)):
            pair = {
                "name": f"f{index}",
                "replicas": dice.pick(2, 2, 3, 6),
                "fargateProfile": "serverless",
            }
            requests, rollouts = _requests(dice.scale(0.25, 2), 2), {"perDay": dice.scale(1, 8)}
            workloads.append(pair | {"requests": requests, "rollouts": rollouts})
    return pools


@cache
def _choices(is_modern: bool, largest: int, arches: tuple[str, ...]) -> list[str]:
    catalogue = usual_types() if is_modern else built_in_types(1)
    return [n for n, t in catalogue.items() if t.cpu <= largest and t.arch in arches]


def inherited_nodes(
    dice: Dice, pool: Document, subnets: list[Document], vcpu: float
) -> list[Document]:
    """A fleet as real clusters have them: of whatever types, partly on demand, and lopsided."""
    catalogue = built_in_types()
    nodes: list[Document] = []
    left, crowded = vcpu * dice.between(0.5, 1.5), dice.pick(*subnets)
    while left > 0 and len(nodes) < 12:
        instance_type = catalogue[dice.pick(*pool["instanceTypes"])]
        size = instance_type.cpu / 1000
        subnet = crowded if dice.happens(0.3) else dice.pick(*subnets)
        free = 2 ** (32 - int(subnet["cidr"].split("/")[1])) - 5 - subnet["heldByOthers"]
        count = min(round(vcpu / 8 / size), free // (4 * instance_type.addresses_per_interface))
        left -= max(count * size, vcpu / 24)
        if count:
            capacity = dice.pick(*pool.get("capacityTypes", ["spot", "on-demand"]))
            node = {"pool": pool["name"], "subnet": subnet["name"], "capacityType": capacity}
            nodes.append(node | {"count": count, "instanceType": instance_type.name})
    return nodes


def _market(dice: Dice, zones: int, karpenter: bool) -> Document:
    crunch = dice.happens(0.2)
    return {
        "spotRatio": dice.between(0.3, 0.55),
        "zoneSpread": dice.between(0.04, 0.15),
        "zonePriceFactors": {"abcd"[z]: dice.scale(0.87, 1.15) for z in range(zones)},
        "onDemandDiscount": dice.pick(0, 0, 0, 0.3),
        "reclaimsPerDay": dice.scale(0.5, 8) if crunch else dice.scale(0.003, 0.1),
        "stockOutsPerDay": dice.scale(0.5, 6) if crunch else dice.scale(0.01, 0.3),
        "outagesPerDay": dice.pick(0, 0, 0, 0, 1) * (zones > 1),
        "outageDuration": f"{round(dice.scale(30, 300))}m",
        # Karpenter's instant Fleet learns of a stock-out at once; an Auto Scaling group may not.
        "launchFailureDelay": "0s" if karpenter else dice.pick("0s", "1m", "5m"),
    }


def _weights(dice: Dice) -> Document:
    waiting = dice.scale(2, 128)
    return {
        "waiting": waiting,
        "minWaitingPerHour": 0.15 * dice.pick(1, waiting / 8),
        "imbalance": dice.scale(0.03, 4),
    }
