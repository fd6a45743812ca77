"""Puts the exported files together as one snapshot."""

import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from zonewise.envs.errors import InputError
from zonewise.envs.scenario.assumptions import FIGURES
from zonewise.envs.scenario.load import validate
from zonewise.envs.scenario.schema import Scenario
from zonewise.envs.scenario.slips import IMPORTED
from zonewise.envs.snapshot import Snapshot
from zonewise.importers.aws.instance_types import Catalogue
from zonewise.importers.aws.network import Network
from zonewise.importers.aws.offerings import not_offered
from zonewise.importers.aws.pod_network import read_pod_network
from zonewise.importers.aws.unchecked_network import UncheckedNetwork
from zonewise.importers.bill import note_prices
from zonewise.importers.exported import exported_section
from zonewise.importers.kubectl.export import Export, sort_records
from zonewise.importers.kubectl.partial import note_if_partial
from zonewise.importers.kubectl.records import Record, read_records, records_of
from zonewise.importers.kubectl.times import FILE_LAG, exported_at
from zonewise.importers.nodes.disruption import NodeStates, scale_down_keys
from zonewise.importers.nodes.fleet import modelled_nodes, read_fleet
from zonewise.importers.nodes.pools import Pools
from zonewise.importers.nodes.reservations import reservation_sections
from zonewise.importers.notes import Notes
from zonewise.importers.pods.daemon_sets import daemon_set_sections
from zonewise.importers.pods.replicas import group_pods
from zonewise.importers.pods.selectors import Translator
from zonewise.importers.pods.workloads import Workloads


def read_cluster(
    cluster: str | Path | Sequence[str | Path],
    subnets: str | Path | None = None,
    instance_types: str | Path | None = None,
    prices: str | Path | None = None,
    offerings: str | Path | None = None,
) -> Snapshot:
    """A real cluster's state, with all that had to be assumed about it.

    Args:
        cluster: the output of `kubectl get ... -A` or `kubectl cluster-info dump -A`, as JSON or
            YAML, in one file, several or a folder.
        subnets: the output of `aws ec2 describe-subnets`. Without it, addresses are not checked.
        instance_types: the output of `aws ec2 describe-instance-types`, to extend the catalogue.
        prices: a table of instance types and their on-demand prices in USD an hour.
        offerings: the output of `aws ec2 describe-instance-type-offerings`, by zone.

    Raises:
        InputError: a file cannot be used. The message names the cause and the remedy.
    """
    paths = [Path(cluster)] if isinstance(cluster, str | PathLike) else list(map(Path, cluster))
    if not paths:
        raise InputError("No export is given. Name at least one file.")
    files = ((str(file), read_records(file)) for path in paths for file in export_files(path))
    export = sort_records(files, " + ".join(map(str, paths)))
    described = (read_records(Path(subnets)), str(subnets)) if subnets else None
    return cluster_from_export(
        paths[0].absolute().stem, export, described, instance_types, prices, offerings
    )


def cluster_from_objects(
    objects: Iterable[Mapping[str, Any] | bytes],
    subnets: Iterable[Mapping[str, Any] | bytes] | None = None,
    instance_types: str | Path | None = None,
    prices: str | Path | None = None,
    name: str = "cluster",
    offerings: str | Path | None = None,
) -> Snapshot:
    """As `read_cluster`, from what the Kubernetes API and EC2's DescribeSubnets answered.

    Each entry is one object or a whole list of them, parsed or still as JSON.
    """
    export = sort_records([(name, records_of(objects, name))], name)
    source = "The list of subnets"
    described = None if subnets is None else (records_of(subnets, source), source)
    return cluster_from_export(name, export, described, instance_types, prices, offerings)


def export_files(path: Path) -> list[Path]:
    """The file itself, or those in a folder, such as a dump's --output-directory."""
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("*") if file.suffix in (".json", ".yaml", ".yml"))


def cluster_from_export(
    name: str,
    export: Export,
    subnets: tuple[Iterable[Record], str] | None,  # with their source
    instance_types: str | Path | None,
    prices: str | Path | None,
    offerings: str | Path | None,
) -> Snapshot:
    """As `read_cluster`, from objects that are already decoded."""
    notes = Notes()
    addresses = notes.touching("waiting")
    note_if_partial(export, notes.touching(*FIGURES, prominent=True))
    notes.touching().add("Objects of these kinds are not read.", *export.unread)
    nodes = modelled_nodes(export, notes)
    subnets = subnets or ((export.subnets, export.source) if export.subnets else None)
    network = (
        Network(*subnets, nodes, addresses)
        if subnets
        else UncheckedNetwork(export, nodes, addresses)
    )
    fleet = read_fleet(nodes, export, network, notes)
    catalogue = Catalogue(fleet.values(), _optional(instance_types), _optional(prices), notes)
    groups = group_pods(export, fleet, notes)
    pod_network = read_pod_network(export, network, fleet.values(), addresses)
    pools = Pools(export, fleet, groups, Translator(network, catalogue), notes, pod_network.custom)
    workloads = Workloads(export, fleet, groups, pools, notes)

    idle = {name for name, machine in fleet.items() if machine.fargate and not machine.pods}
    notes.add("Fargate nodes with no live pod are left out.", *idle)
    allowed = {name for pool in pools.real.values() for name in pool.types}
    note_prices(network.region, bool(prices), allowed - catalogue.prices.keys(), notes)
    taken_at, leaving = exported_at(export), notes.touching("bill", "evictions")
    states = NodeStates(export, groups, taken_at, leaving)
    document = {
        "version": 2,
        "name": re.sub(r"[^\w.-]+", "-", name) or "cluster",
        "description": IMPORTED,
        "start": "listed",
        "subnets": network.sections(pools.subnets, pod_network.subnets),
        "cni": pod_network.cni,
        "instanceTypes": catalogue.sections(),
        "nodePools": pools.sections,
        "daemonSets": daemon_set_sections(export, fleet, groups, pools, notes),
        "workloads": workloads.sections,
        "nodes": [
            machine.section(notes) | states.keys(machine)
            for name, machine in fleet.items()
            if name not in idle
        ],
        "market": {
            "notOffered": not_offered(
                _optional(offerings), pools.subnets, fleet.values(), catalogue, notes
            ),
            "reservations": reservation_sections(export, fleet.values(), notes),
        },
        "exported": exported_section(export, groups, workloads.sections, pools.translator),
        **scale_down_keys(export, pools, leaving),
    }
    document["assumptions"] = notes.sections()
    scenario = validate(
        Scenario, document, export.source + (f" with {subnets[1]}" if subnets else "")
    )
    return Snapshot(
        scenario,
        notes.assumptions(),
        workloads.pending,
        workloads.unmodelled,
        pools.claim_templates,
        taken_at,
        lag=0 if export.taken_at else FILE_LAG,
    )


def _optional(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)
