import json

import pytest
import yaml
from typer.testing import CliRunner

from tests.agents.advice.clusters import FARGATE, SAMPLE, snapshot
from tests.agents.advice.clusters import node as listed
from tests.importers.builders import POOL, node, node_pool, pod, rule, write
from zonewise import InputError, load_policy, read_cluster
from zonewise.agents.advice.node_claims import caveats, node_claims
from zonewise.agents.policies.baselines import Karpenter
from zonewise.cli import app, recommend_text

NEARLY_FULL = "subnet-0eee65f53e9421ce5"  # 6 free addresses


def recommend(*options):
    files = [str(SAMPLE / "cluster.json"), "--subnets", str(SAMPLE / "subnets.json")]
    return CliRunner().invoke(app, ["recommend", *files, *options], catch_exceptions=False).stdout


@pytest.mark.parametrize("options", [(), ("--policy", "heuristic")], ids=["default", "heuristic"])
def test_the_sample_has_all_five_pods_covered_and_its_nearly_full_subnet_left_alone(options):
    advice = json.loads(recommend("--json", *options))
    pending = read_cluster(SAMPLE / "cluster.json", SAMPLE / "subnets.json").pending_pods
    covered = [p for each in advice["launches"] + advice["no_launch_needed"] for p in each["pods"]]
    assert len(covered) == 5 and set(covered) == set().union(*pending.values())
    for launch in advice["launches"]:
        assert launch["alternatives"] and launch["reason"]
        assert NEARLY_FULL not in [each["subnet"] for each in (launch, *launch["alternatives"])]
    assert any("whole catalogue" in each["text"] for each in advice["assumptions"])


def test_the_table_accounts_for_every_pod_and_gives_the_assumptions():
    printed = recommend("--policy", "karpenter")
    assert printed.startswith("Pending pods: 5 (4 on new nodes, 1 on nodes that exist).")
    assert ".2xlarge  on-demand" in printed and "whole catalogue" in printed


def test_a_replacement_that_the_scheduler_could_spoil_is_left_out(monkeypatch):
    """The big pod fits on the node that stays. If it takes the new one, a small pod has no room."""
    sizes = {"big": (1, 1), "small": (0.8, 2), "other": (0.5, 1)}
    workloads = [{"name": w, "requests": {"cpu": c}, "replicas": n} for w, (c, n) in sizes.items()]
    nodes = [
        listed("b", name="old", instanceType="m6i.xlarge", pods={"big": 1, "small": 2}),
        listed("b", name="stays", doNotDisrupt=True, pods={"other": 1}),
    ]
    pool = {"instanceTypes": ["m6i.large", "m6i.xlarge"], "capacityTypes": ["on-demand"]}
    cluster = snapshot(
        {"workloads": workloads, "nodes": nodes, "nodePools": [{"name": "general"} | pool]}
    )
    (move,) = load_policy("heuristic").decide(cluster).retirements
    assert (move.nodes, move.replacement.instance_type) == (("old",), "m6i.large")
    monkeypatch.setattr("zonewise.importers.read_cluster", lambda *_: cluster)
    assert json.loads(recommend("--json", "--policy", "heuristic"))["retirements"] == []


def test_alike_launches_share_a_row():
    advice = Karpenter().decide(snapshot({"nodePools.general.subnets": ["a"]}))
    lines = list(recommend_text.launches(advice))
    assert lines[2].split() == ["1", "3", "general", "zone-a", "a", "m6i.large", "spot", "0.0384"]
    assert lines[3:5] == ["", "1. For web#1, web#2, web#3"]
    assert sum("m6i.large on-demand" in line for line in lines) == 1


def test_a_needless_node_is_retired_with_its_dollars_and_its_pods(tmp_path):
    """Two on-demand m5.xlarge with one small pod each. One costs $0.192 an hour and a disk."""
    labels = {POOL: "default", "karpenter.sh/capacity-type": "on-demand"}
    only = [rule("node.kubernetes.io/instance-type", "In", "m5.xlarge")]
    pool = node_pool("default", *only, rule("karpenter.sh/capacity-type", "In", "on-demand"))
    objects = [node("a", labels), node("b", labels), pod("web-1", "a"), pod("api-1", "b"), pool]
    for each in objects[2:4]:  # the export's only timestamps, so they look newer than they are
        each["status"]["startTime"] = "2026-06-01T00:00:00Z"
    pool["spec"]["disruption"] = {"consolidateAfter": "1m"}
    cluster, subnets = write(tmp_path, objects)
    arguments = ["recommend", str(cluster), "--subnets", str(subnets), "--policy", "heuristic"]
    (move,) = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["retirements"]
    (name,), workload = move["nodes"], {"a": "default/web", "b": "default/api"}
    assert (move["pods"], move["replacement"]) == ({workload[name]: 1}, None)
    assert move["monthly_saving"] == pytest.approx(0.192 * 730 + 20 * 0.08, abs=0.01)
    printed = CliRunner().invoke(app, arguments).stdout
    assert "Nodes to retire: 1 (replacements: 0, pods that move: 1). That saves $142" in printed
    assert f"1. {name} (default): saves $141.76 a month\n" in printed
    assert f"Pods that move: 1 of {workload[name]}." in printed


def test_node_claims_print_as_yaml_under_their_caveats():
    printed = recommend("--policy", "karpenter", "--nodeclaims")
    claims = list(yaml.safe_load_all(printed))
    pools = [claim["metadata"]["labels"]["karpenter.sh/nodepool"] for claim in claims]
    assert pools == ["data", "default", "default"]
    assert "only through its EC2NodeClass" in printed and "may provision for the same" in printed


def test_a_node_claim_pins_its_offering_and_carries_its_real_pools_labels_and_taints():
    split_pool = {
        "name": "data~2",
        "instanceTypes": ["m6i.large"],
        "subnets": ["b"],
        "labels": {"karpenter.sh/nodepool": "data", "disk": "ssd"},
        "taints": [{"key": "dedicated"}],
    }
    overrides = {"nodePools": [split_pool], "workloads.web.tolerations": [{"operator": "Exists"}]}
    cluster = snapshot(overrides)
    claims = node_claims(Karpenter().decide(cluster), cluster)
    assert claims[0]["metadata"]["labels"] == {"karpenter.sh/nodepool": "data", "disk": "ssd"}
    assert claims[0]["spec"] == {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "requirements": [
            {"key": "karpenter.sh/nodepool", "operator": "In", "values": ["data"]},
            {"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["zone-b"]},
            {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["m6i.large"]},
            {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["spot"]},
        ],
        "taints": [{"key": "dedicated", "effect": "NoSchedule"}],
    }
    names = {claim["metadata"]["name"] for claim in claims}
    assert len(names) == 3 and all(name.startswith("data-") for name in names)
    assert claims == node_claims(Karpenter().decide(cluster), cluster)


def test_node_groups_and_fargate_take_no_node_claims():
    groups = snapshot({"scaleDown.rule": "cluster-autoscaler"})
    with pytest.raises(InputError, match="need Karpenter"):
        node_claims(Karpenter().decide(groups), groups)
    fargate = snapshot(FARGATE)
    advice = Karpenter().decide(fargate)
    assert node_claims(advice, fargate) == []
    assert sum("Fargate takes no NodeClaim" in each for each in caveats(advice, fargate)) == 3
