"""Figures worked out from the upstream rules: addresses, allocatable, hints and Fargate sizes."""

import pytest

from benchmarks.conformance import simulated_hints
from tests.fidelity.cluster import after, small
from zonewise.envs.building.allocatable import allocatable
from zonewise.envs.building.fargate import fargate_size
from zonewise.envs.scenario.catalogue import built_in_types
from zonewise.envs.scenario.quantities import GIB, MIB

SMALL_POOL = {"warmIpTarget": 2, "minimumIpTarget": 10}
PREFIXES = {"prefixDelegation": True}


@pytest.mark.parametrize(
    ("instance_type", "cni", "taken_by_pods"),
    [
        ("m5.large", {}, {0: 10, 1: 20, 10: 30, 29: 30}),
        ("m5.4xlarge", {}, {0: 30, 1: 60, 10: 60, 29: 60, 30: 90}),
        ("m5.large", SMALL_POOL, {0: 12, 1: 12, 10: 14, 29: 30}),
        ("m5.4xlarge", SMALL_POOL, {0: 11, 1: 11, 10: 13, 29: 33}),
        ("m5.large", PREFIXES, {0: 17, 1: 33, 10: 33, 29: 49}),
        ("m5.4xlarge", PREFIXES, {0: 17, 1: 33, 10: 33, 29: 49}),
    ],
)
def test_addresses_that_a_node_takes(instance_type, cni, taken_by_pods):
    for pods, taken in taken_by_pods.items():
        workload, node = {"replicas": pods, "requests": {}}, {"instanceType": instance_type}
        cluster = after("1m", small(workload, nodes=[node], pools=[{"static": True}], cni=cni))
        assert cluster.free_addresses[0] == 4091 - taken
        assert cluster.running() == (
            pods if cni == PREFIXES or "4x" in instance_type else min(pods, 27)
        )


@pytest.mark.parametrize(
    ("name", "expected"),
    [("m5.large", (1930, 6903 * MIB, 29)), ("m5.4xlarge", (15890, 57691 * MIB, 234))],
)
def test_allocatable_is_karpenters_estimate(name, expected):
    assert allocatable(built_in_types()[name]) == expected


def hints(cpu, endpoints):
    zones = "abc"[: len(cpu)]
    case = {
        "zone_cpu": {zone: 1000 * cores for zone, cores in zip(zones, cpu, strict=True)},
        "endpoints": dict(zip(zones, endpoints, strict=True)),
    }
    found = simulated_hints(case, zones)
    return found and tuple(found.values())


@pytest.mark.parametrize(
    ("cpu", "endpoints", "expected"),
    [
        ((3, 4, 3), (1, 1, 0), None),
        ((45, 55), (1, 1), (1, 1)),
        ((35, 35, 30), (5, 2, 3), (4, 3, 3)),
        ((2, 1, 1), (1, 1, 1), None),
        ((1, 1, 1), (1, 1, 1), (1, 1, 1)),
        ((2, 1, 1), (2, 2, 2), None),
        ((2, 1, 1), (4, 4, 4), (6, 3, 3)),
        ((51, 51, 58), (16, 0, 0), (6, 5, 5)),
        ((50, 56, 54), (16, 0, 0), (5, 6, 5)),
        ((50, 56, 54), (0, 8, 8), (5, 6, 5)),
    ],
)
def test_hints_follow_zone_cpu(cpu, endpoints, expected):
    assert hints(cpu, endpoints) == expected


def test_three_equal_zones_get_no_hints_at_4_5_8_and_11_endpoints():
    assert [n for n in range(3, 30) if not hints((1, 1, 1), (n, 0, 0))] == [4, 5, 8, 11]


def test_fargate_bills_one_vcpu_and_8_gb_as_two_and_9():
    assert fargate_size(1000, 8 * GIB) == (2000, pytest.approx(2 * 0.04048 + 9 * 0.004445))
