"""What the listed fleet costs a month, in a form that can be checked against a bill."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from zonewise.envs.building.fargate import fargate_size
from zonewise.envs.scenario.catalogue import price_date
from zonewise.envs.scenario.disks import HOURS_A_MONTH
from zonewise.envs.scenario.infrastructure import InstanceType, Node
from zonewise.envs.scenario.schema import Scenario
from zonewise.importers.notes import Notes

LIST_REGION = "us-east-1"


@dataclass
class Line:
    """The nodes of one pool and capacity type, in USD a month."""

    pool: str
    capacity_type: str
    nodes: int = 0
    instances: float = 0.0
    disks: float = 0.0
    per_node: float = 0.0  # market.costPerNodeMonth
    estimated: bool = False  # some spot price is a share of the on-demand one, not a quoted one

    @property
    def total(self) -> float:
        return self.instances + self.disks + self.per_node


def instance_price(scenario: Scenario, kind: InstanceType, zone: str, is_spot: bool) -> float:
    """USD an hour."""
    market = scenario.market
    if not is_spot:
        return kind.price * (1 - market.on_demand_discount)
    usual = kind.price * market.spot_ratio * market.zone_price_factors.get(zone, 1)
    return market.spot_prices.get(kind.name, {}).get(zone) or usual


def bill_lines(scenario: Scenario) -> list[Line]:
    pools, market = {pool.name: pool for pool in scenario.node_pools}, scenario.market
    zone_of = {subnet.name: subnet.zone for subnet in scenario.subnets}
    catalogue, lines = scenario.catalogue, dict[tuple[str, str], Line]()
    requests = {workload.name: workload.requests for workload in scenario.workloads}

    def on_fargate(node: Node) -> float:
        pod = requests[Counter(node.pods).most_common(1)[0][0]]
        return (fargate_size(pod.cpu, pod.memory) or (0, 0.0))[1]

    for node in scenario.nodes:
        pool, kind = pools[node.pool], node.instance_type
        bought = "reserved" if node.reserved else node.capacity_type
        key = pool.part_of or pool.name, "fargate" if pool.fargate else bought
        line = lines.setdefault(key, Line(*key))
        if pool.fargate or kind is None:
            hourly = on_fargate(node)
        else:
            zone, is_spot = zone_of[node.subnet], node.capacity_type == "spot"
            hourly = instance_price(scenario, catalogue[kind], zone, is_spot)
            line.estimated |= is_spot and zone not in market.spot_prices.get(kind, {})
        line.nodes += node.count
        line.instances += node.count * hourly * HOURS_A_MONTH
        if not pool.fargate:
            line.disks += node.count * sum(disk.monthly for disk in pool.disks)
            line.per_node += node.count * market.cost_per_node_month
    unused = Counter[tuple[str | None, str]]()
    for each in market.reservations:
        unused[each.instance_type, each.zone] += each.count
    for node in scenario.nodes:
        unused[node.instance_type, zone_of[node.subnet]] -= node.count * node.reserved
    for (kind, zone), count in (+unused).items():  # they are paid for all the same
        line = lines.setdefault(("unused", "reserved"), Line("unused", "reserved"))
        line.instances += (
            count * instance_price(scenario, catalogue[str(kind)], zone, False) * HOURS_A_MONTH
        )
    return [lines[key] for key in sorted(lines)]


def bill_summary(scenario: Scenario) -> dict[str, Any]:
    lines = bill_lines(scenario)
    rows = [asdict(line) | {"total": line.total} for line in lines]
    return {
        "monthly_bill": round(sum(line.total for line in lines), 2),
        "monthly_bill_breakdown": [
            {
                key: round(value, 2) if isinstance(value, float) else value
                for key, value in row.items()
            }
            for row in rows
        ],
        "monthly_bill_notes": _caveats(scenario, lines),
    }


def describe_bill(scenario: Scenario) -> tuple[list[str], list[str]]:
    """Lines of text, and the sentences that must stand beside them."""
    lines = bill_lines(scenario)
    text = [f"Cost now: ${sum(line.total for line in lines):,.2f} a month of {HOURS_A_MONTH} hours"]
    width = max((len(f"{line.pool}{line.capacity_type}") for line in lines), default=0) + 2
    for line in lines:
        parts = {"instances": line.instances, "disks": line.disks, "per node": line.per_node}
        of = ", ".join(f"{name} ${usd:,.2f}" for name, usd in parts.items() if usd)
        what, total = f"{line.pool}, {line.capacity_type}", f"${line.total:,.2f}"
        text.append(f"  {what:{width}} {total:>12}  nodes: {line.nodes:,}, {of}")
    return text, _caveats(scenario, lines)


def note_prices(region: str, own_prices: bool, unpriced: set[str], notes: Notes) -> None:
    """`unpriced` are the types, running or allowed, that the user gave no price for."""
    discount = "a Savings Plan's discount with --discount (market.onDemandDiscount)"
    notes.add_general(
        f"On-demand prices{' not in --prices' if own_prices else ''} are list prices "
        f"({price_date()}). Give {discount}. Spot prices and interruptions are simulated; pass "
        "--spot-prices to use your own prices."
    )
    if region == LIST_REGION:
        return
    where = f"This cluster is in {region}" if region else "This cluster's region is not known"
    if own_prices:
        types = f"{len(unpriced):,} types that are not in --prices, " if unpriced else ""
        text = f"{where}, but {types}disks and Fargate are priced as in {LIST_REGION}."
    else:
        text = (
            f"{where}, but is priced as in {LIST_REGION}. Give its prices with --prices FILE, "
            f"and {discount}."
        )
    notes.touching("bill", prominent=True).add_general(text)


def _caveats(scenario: Scenario, lines: list[Line]) -> list[str]:
    caveats = [
        each.text for each in scenario.assumptions if each.prominent and "bill" in each.touches
    ]
    if any(line.estimated for line in lines):
        caveats.append(
            f"Spot is estimated at {scenario.market.spot_ratio:.0%} of on-demand. Give its real "
            "prices with --spot-prices FILE."
        )
    return [*caveats, "The control plane, load balancers, traffic and pods' volumes are not in it."]
