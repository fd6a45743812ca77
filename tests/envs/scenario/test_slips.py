"""Values that are valid but not meant are refused, and what an import wrote still opens."""

import pytest
import yaml

from tests.importers.builders import container, node, pod, read
from zonewise import InputError, load_scenario
from zonewise.envs.scenario.load import parse_overrides, read_scenario, to_document, with_overrides
from zonewise.importers.summary import scenario_file

SHOP = {
    "name": "shop",
    "subnets": [
        {"name": "a", "zone": "us-west-2a", "cidr": "10.0.0.0/24"},
        {"name": "b", "zone": "us-west-2b", "cidr": "10.0.1.0/24"},
    ],
    "nodePools": [{"name": "main", "labels": {"team": "shop"}}],
    "workloads": [{"name": "web", "requests": {"cpu": 1, "memory": "1Gi"}}],
}
NODE = "{pool: main, subnet: a, instanceType: m5.large, pods: {web: true}}"


def saved(folder, document):
    (folder / "shop.yaml").write_text(yaml.safe_dump(document))
    return folder / "shop.yaml"


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("workloads.web.requests.memory=4096", "4,096 bytes. Did you mean 4096Mi"),
        ("workloads.web.requests.memory=1024m", "Did you mean 1024Mi"),
        ("workloads.web.requests.memory=0.5", "Did you mean 0.5Gi"),
        ("workloads.web.requests.cpu=500", "Did you mean 500m"),
        ("workloads.web.requests.ephemeral-storage=20", "Did you mean 20Gi"),
        ("nodePools.main.kubelet={evictionHard: {memory.available: 200}}", "Did you mean 200Mi"),
        ("subnets.b.zone=US-West-2a", "subnets.b.zone: 'US-West-2a' and 'us-west-2a'"),
        ("subnets.b.zone='us-west-2a '", "would be two zones"),
        ("subnets.b.zone=us-east-2b", "one region"),
        ("subnets.b.zone=us-west-2", "is a region"),
        ("workloads.web.nodeSelector={team: Shop}", "Did you mean 'shop'"),
        ("workloads.web.replicas=true", "workloads.web.replicas: this takes a number"),
        ("objective.waiting=false", "objective.waiting: this takes a number"),
        ("nodePools.main.limits={pods: true}", "nodePools.main.limits.pods: this takes a number"),
        (f"nodes.+={NODE}", "nodes.0.pods.web: this takes a number"),
        ("market.spotPrices={m5.large: {us-west-2a: 29.2}}", "monthly price.* to 0.04"),
    ],
)
def test_a_slip_is_named_in_a_file_and_in_an_override(tmp_path, assignment, message):
    overrides = parse_overrides([assignment])
    with pytest.raises(InputError, match=message):
        load_scenario(saved(tmp_path, SHOP), overrides)
    path = saved(tmp_path, with_overrides(SHOP, overrides))
    with pytest.raises(InputError, match=message):
        load_scenario(path)
    read_scenario(path)  # as a run folder reads what it stored


@pytest.mark.parametrize(
    ("memory", "size"), [("4Ki", 4096), (2**30, 2**30), ("1181116006400m", 1181116007), (0, 0)]
)
def test_a_quantity_that_is_meant_is_kept(tmp_path, memory, size):
    scenario = load_scenario(saved(tmp_path, SHOP), {"workloads.web.requests.memory": memory})
    assert scenario.workloads[0].requests.memory == size


@pytest.mark.parametrize(("memory", "size"), [("4096", 4096), ("1024m", 2), ("500", 500)])
def test_an_exports_own_quantities_stay_and_its_scenario_opens(tmp_path, memory, size):
    odd = container(resources={"requests": {"cpu": "500", "memory": memory}})
    snapshot = read(tmp_path, node(), pod(on=None, containers=[odd]))
    requests = snapshot.scenario.workloads[0].requests
    assert (requests.cpu, requests.memory) == (500_000, size)
    (tmp_path / "new.yaml").write_text(scenario_file(snapshot))
    assert load_scenario(tmp_path / "new.yaml", {"tick": "1m"}) == snapshot.scenario

    first = SHOP | {"version": 1, "description": to_document(snapshot.scenario)["description"]}
    bare = {"cpu": 500, "memory": "4Ki" if size == 4096 else size}  # as version 0.1.0 wrote them
    path = saved(tmp_path, with_overrides(first, {"workloads.web.requests": bare}))
    assert load_scenario(path).workloads[0].requests == requests
    with pytest.raises(InputError, match="4096Mi"):
        load_scenario(path, {"workloads.web.requests.memory": 4096})


@pytest.mark.parametrize("amount", [0.5, "1500m"])
@pytest.mark.parametrize(
    "key", ["workloads.web.requests", "nodePools.main.resources", "nodePools.main.limits"]
)
def test_part_of_a_device_is_refused(tmp_path, key, amount):
    with pytest.raises(InputError, match=r"nvidia.com/gpu: .* is not a whole number"):
        load_scenario(saved(tmp_path, SHOP), {key: {"nvidia.com/gpu": amount}})
