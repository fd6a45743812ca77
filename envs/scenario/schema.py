"""A whole scenario, and the checks that span its sections."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from zonewise.envs.errors import suggest
from zonewise.envs.scenario.assumptions import Assumed
from zonewise.envs.scenario.base import (
    MAX_ENTRIES,
    MAX_NODES,
    MAX_PODS,
    MAX_POOLS,
    MAX_SUBNETS,
    MAX_TICKS,
    MAX_WORKLOADS,
    Name,
    ScenarioVersion,
    Section,
    over_limit,
)
from zonewise.envs.scenario.catalogue import built_in_types, match_types, type_labels
from zonewise.envs.scenario.disks import HOURS_A_MONTH
from zonewise.envs.scenario.exported import Exported
from zonewise.envs.scenario.infrastructure import (
    ClusterAutoscaler,
    Cni,
    InstanceType,
    Market,
    Node,
    NodePool,
    Objective,
    Subnet,
)
from zonewise.envs.scenario.observed import ObservedFleet
from zonewise.envs.scenario.quantities import Seconds, between, format_seconds
from zonewise.envs.scenario.scale_down import MONDAY_MIDNIGHT, ScaleDown, UtcTime
from zonewise.envs.scenario.workloads import (
    HOSTNAME_KEY,
    ZONE_KEY,
    DaemonSet,
    PeerTerm,
    SpreadConstraint,
    Workload,
)

# On every simulated node, besides those of its zone and type.
ADDED_LABELS = (
    "karpenter.sh/nodepool",
    "karpenter.sh/capacity-type",
    "eks.amazonaws.com/capacityType",
)

# On every EKS node. They hold the two pod slots that the max-pods formula adds for them.
EKS_DAEMON_SETS = tuple(
    DaemonSet.model_validate({"name": name, "hostNetwork": True, "requests": {"cpu": cpu}})
    for name, cpu in (("aws-node", "50m"), ("kube-proxy", "100m"))
)


class Scenario(Section):
    """A cluster and the day ahead of it. docs/scenarios.md describes every key."""

    version: ScenarioVersion = 1  # 1 has a catalogue of 182 types, and 2 all of them
    name: Name
    description: str = ""
    assumptions: tuple[Assumed, ...] = Field((), max_length=MAX_ENTRIES)  # of an import
    duration: Seconds = 86400
    tick: Annotated[Seconds, between(1, 300, format_seconds)] = 60
    # `warm` adds level, well-filled nodes for the first tick's pods. `listed` has only `nodes`.
    start: Literal["warm", "listed"] | None = None  # by default, warm if no nodes are listed
    starts_at: UtcTime = MONDAY_MIDNIGHT  # by which the schedules of budgets are read
    autoscaled: bool = True  # false: no autoscaler runs, so every pool keeps its listed size
    history: bool = True  # false hides demand trends, past reclaims and the spot-capacity signal
    subnets: tuple[Subnet, ...] = Field(min_length=1, max_length=MAX_SUBNETS)
    cni: Cni = Cni()
    # Added to the catalogue, or replacing its entry.
    instance_types: tuple[InstanceType, ...] = Field((), max_length=MAX_ENTRIES)
    every_type: bool = False  # simulate even the types that no launch could want
    node_pools: tuple[NodePool, ...] = Field(min_length=1, max_length=MAX_POOLS)
    daemon_sets: tuple[DaemonSet, ...] = Field(EKS_DAEMON_SETS, max_length=MAX_ENTRIES)
    workloads: tuple[Workload, ...] = Field(max_length=MAX_WORKLOADS)
    nodes: tuple[Node, ...] = ()
    market: Market = Market()
    scale_down: ScaleDown = ScaleDown()
    cluster_autoscaler: ClusterAutoscaler = ClusterAutoscaler()
    objective: Objective = Objective()
    observed: tuple[ObservedFleet, ...] = ()  # in a recording: what the real fleet cost
    exported: Exported | None = None  # in an import: the real objects, for `whatif` to patch

    @property
    def zones(self) -> list[str]:
        return sorted({subnet.zone for subnet in self.subnets})

    @property
    def ticks(self) -> int:
        return self.in_ticks(self.duration)

    @property
    def starts_warm(self) -> bool:
        return self.start == "warm" or (self.start is None and not self.nodes)

    @property
    def catalogue(self) -> dict[str, InstanceType]:
        built_in, own = built_in_types(self.version), self.instance_types
        return built_in | {extra.name: extra for extra in own} if own else built_in

    def scale_down_of(self, pool: NodePool) -> ScaleDown:
        return pool.scale_down.over(self.scale_down)

    def node_cost(self, pool: NodePool) -> float:
        """USD an hour that each of the pool's nodes costs besides its instance."""
        monthly = sum(disk.monthly for disk in pool.disks) + self.market.cost_per_node_month
        return 0.0 if pool.fargate else monthly / HOURS_A_MONTH

    def in_ticks(self, seconds: int) -> int:
        return -(-seconds // self.tick)

    def subnets_of(self, pool: NodePool) -> list[Subnet]:
        """Those that it launches nodes into."""
        if pool.subnets:
            return [subnet for subnet in self.subnets if subnet.name in pool.subnets]
        for_pods = {subnet.pod_subnet for subnet in self.subnets}
        return [subnet for subnet in self.subnets if subnet.name not in for_pods]

    def types_in_use(self) -> list[InstanceType]:
        """The types that a pool may launch or a listed node has, in catalogue order."""
        catalogue = self.catalogue
        used = {node.instance_type for node in self.nodes}
        used.update(reservation.instance_type for reservation in self.market.reservations)
        for pool in self.node_pools:
            if not pool.fargate and not (pool.static and pool.instance_types == ("*",)):
                used.update(match_types(pool.instance_types, catalogue))
        # Fargate's actions take the place of the first type's, so there is always one.
        return [t for name, t in catalogue.items() if name in used] or [catalogue["m5.large"]]

    @model_validator(mode="after")
    def _size_is_within_limits(self) -> Self:
        pods = sum(workload.peak_replicas for workload in self.workloads)
        for key, count, limit, things in (
            ("duration", self.ticks, MAX_TICKS, "ticks"),
            ("duration", self.ticks * len(self.workloads), 10**8, "ticks times workloads"),
            ("nodes", sum(node.count for node in self.nodes), MAX_NODES, "nodes"),
            ("nodePools", sum(pool.min_nodes for pool in self.node_pools), MAX_NODES, "minNodes"),
            ("workloads", pods, 4 * MAX_PODS, "replicas at most"),
        ):
            if count > limit:
                raise ValueError(f"{key}: {over_limit(count, things, limit)}")
        if self.ticks == 0:
            raise ValueError("duration: it must be at least one tick")
        return self

    @model_validator(mode="after")
    def _subnets_are_apart(self) -> Self:
        for first, second in pairwise(sorted(self.subnets, key=lambda subnet: subnet.cidr)):
            if first.cidr.overlaps(second.cidr):
                raise ValueError(
                    f"subnets.{second.name}.cidr: {second.cidr} overlaps {first.cidr} of "
                    f"{first.name}. Give each subnet its own range"
                )
        return self

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        subnets = _unique("subnets", self.subnets)
        _unique("nodePools", self.node_pools)
        _unique("workloads", self.workloads)
        _unique("instanceTypes", self.instance_types)
        zones, catalogue = self.zones, self.catalogue
        profiles = [pool.name for pool in self.node_pools if pool.fargate]
        for pool in self.node_pools:
            _known(f"nodePools.{pool.name}.subnets", pool.subnets, subnets)
            _match(f"nodePools.{pool.name}.instanceTypes", pool.instance_types, catalogue)
            if not match_types(pool.instance_types, catalogue):
                raise ValueError(f"nodePools.{pool.name}.instanceTypes: none is left. List some")
        for workload in self.workloads:
            _known(f"workloads.{workload.name}.volumeZones", workload.volume_zones, zones)
            _known(
                f"workloads.{workload.name}.fargateProfile", [workload.fargate_profile], profiles
            )
        for index, event in enumerate(self.market.events):
            _known(f"market.events.{index}.zone", [event.zone], zones)
            _match(f"market.events.{index}.instanceTypes", event.instance_types, catalogue)
        _known("market.zonePriceFactors", self.market.zone_price_factors, zones)
        _known("market.spotPrices", self.market.spot_prices, catalogue)
        for name, prices in self.market.spot_prices.items():
            _known(f"market.spotPrices.{name}", prices, zones)
        _match("clusterAutoscaler.instanceTypes", self.cluster_autoscaler.instance_types, catalogue)
        _match("clusterAutoscaler.priorities", self.cluster_autoscaler.priorities, catalogue)
        return self

    @model_validator(mode="after")
    def _pod_subnets_resolve(self) -> Self:
        subnets = {subnet.name: subnet for subnet in self.subnets}
        for subnet in self.subnets:
            key = f"subnets.{subnet.name}.podSubnet"
            _known(key, [subnet.pod_subnet], subnets)
            other = subnets[subnet.pod_subnet] if subnet.pod_subnet else None
            if other and (other.zone != subnet.zone or other.pod_subnet):
                raise ValueError(f"{key}: name a subnet in {subnet.zone} that has none of its own")
        return self

    @model_validator(mode="after")
    def _offerings_resolve(self) -> Self:
        market, catalogue = self.market, self.catalogue
        _known("market.notOffered", market.not_offered, self.zones)
        for zone, patterns in market.not_offered.items():
            _match(f"market.notOffered.{zone}", patterns, catalogue)
        left: Counter[tuple[str | None, str | None]] = Counter()
        for index, each in enumerate(market.reservations):
            _known(f"market.reservations.{index}.instanceType", [each.instance_type], catalogue)
            _known(f"market.reservations.{index}.zone", [each.zone], self.zones)
            left[each.instance_type, each.zone] += each.count
        zone_of = {subnet.name: subnet.zone for subnet in self.subnets}
        for index, node in enumerate(self.nodes):
            if node.reserved:
                offering = node.instance_type, zone_of.get(node.subnet)
                left[offering] -= node.count
                if left[offering] < 0 or node.capacity_type == "spot":
                    raise ValueError(
                        f"nodes.{node.name or index}.reserved: it must be on demand, and "
                        "market.reservations must have room for its type in its zone"
                    )
        return self

    @model_validator(mode="after")
    def _peers_resolve(self) -> Self:
        names = {workload.name for workload in self.workloads}
        labels = {ZONE_KEY, HOSTNAME_KEY}
        for workload in self.workloads:
            at, keys = f"workloads.{workload.name}", [("antiAffinity", workload.anti_affinity)]
            rules: dict[str, Iterable[SpreadConstraint | PeerTerm]] = {
                "topologySpreadConstraints": workload.topology_spread_constraints,
                "podAffinity": workload.pod_affinity,
                "podAntiAffinity": workload.pod_anti_affinity,
            }
            for field, terms in rules.items():
                for index, term in enumerate(terms):
                    _known(f"{at}.{field}.{index}.workloads", term.workloads, names)
                    keys.append((f"{field}.{index}.topologyKey", (term.topology_key,)))
            for field, used in keys:
                if not labels.issuperset(used):  # seldom, and the catalogue is long
                    labels.update(ADDED_LABELS, *(pool.labels for pool in self.node_pools))
                    labels.update(*map(type_labels, self.types_in_use()))
                _known(f"{at}.{field}", used, labels)
        return self

    @model_validator(mode="after")
    def _nodes_resolve(self) -> Self:
        pools = {pool.name: pool for pool in self.node_pools}
        workloads = {workload.name: workload for workload in self.workloads}
        subnets, catalogue = {subnet.name for subnet in self.subnets}, self.catalogue
        for index, node in enumerate(self.nodes):
            key = f"nodes.{node.name or index}"
            _known(f"{key}.pool", [node.pool], pools)
            _known(f"{key}.subnet", [node.subnet], subnets)
            _known(f"{key}.instanceType", [node.instance_type], catalogue)
            _known(f"{key}.pods", node.pods, workloads)
            profile = node.pool if pools[node.pool].fargate else None
            if profile and sum(node.pods.values()) != 1:
                raise ValueError(f"{key}.pods: a Fargate node runs one pod. List exactly one")
            if not profile and node.instance_type is None:
                raise ValueError(f"{key}.instanceType: this key is required outside Fargate")
            if not profile and node.ready_in and node.pods:
                raise ValueError(f"{key}.pods: a booting node has none. Remove them or readyIn")
            for name in node.pods:
                if workloads[name].fargate_profile != profile:
                    raise ValueError(
                        f"{key}.pods: {name} cannot run in pool {node.pool}. Move the pod, or "
                        "change its workload's fargateProfile"
                    )
        return self


def _unique(
    key: str, sections: Iterable[Subnet | NodePool | Workload | InstanceType]
) -> Collection[str]:
    names = Counter(section.name for section in sections)
    for name, count in names.items():
        if count > 1:
            raise ValueError(f"{key}: {count} entries are named {name!r}. Rename all but one")
    return names


def _known(key: str, names: Iterable[str | None], choices: Collection[str]) -> None:
    for name in names:
        if name is not None and name not in choices:
            raise ValueError(f"{key}: {name!r} is not defined. {suggest(name, choices)}")


def _match(key: str, patterns: Iterable[str], catalogue: Collection[str]) -> None:
    for pattern in (each.removeprefix("!") for each in patterns):
        if pattern not in catalogue and not match_types([pattern], catalogue):
            later = match_types([pattern], built_in_types())
            remedy = "Set `version: 2`, which has it." if later else suggest(pattern, catalogue)
            raise ValueError(f"{key}: no instance type matches {pattern!r}. {remedy}")
