"""The built-in instance types, and the labels that a node of each carries."""

import csv
import re
from collections.abc import Collection, Iterable
from fnmatch import translate
from functools import cache, lru_cache
from pathlib import Path

from zonewise.configs import CONFIGS
from zonewise.envs.files.documents import read_yaml
from zonewise.envs.scenario.infrastructure import InstanceType
from zonewise.envs.scenario.quantities import MIB

TABLE = CONFIGS / "catalogue.csv"
INSTANCE_PREFIX = "karpenter.k8s.aws/instance-"


def price_date() -> str:
    """Where and when the built-in on-demand prices held."""
    with TABLE.open(encoding="utf-8") as file:
        return file.readline().strip("# \n")


def built_in_types(version: int = 2) -> dict[str, InstanceType]:
    """The catalogue of a scenario of this version. A later one keeps the order of the first."""
    return _first_types() if version == 1 else _all_types()


@cache
def _all_types() -> dict[str, InstanceType]:
    return _first_types() | read_types(TABLE)


def read_types(table: Path) -> dict[str, InstanceType]:
    with table.open(encoding="utf-8") as file:
        rows = csv.DictReader(line for line in file if not line.startswith("#"))
        return {kind.name: kind for kind in map(_from_row, rows)}


def _from_row(row: dict[str, str]) -> InstanceType:
    """Not validated, which would slow every start. The rows were when they were written."""
    devices = (each.partition("=") for each in row.pop("resources").split())
    return InstanceType.model_construct(
        name=row.pop("name"),
        arch="arm64" if row.pop("arch") == "arm64" else "amd64",
        cpu=1000 * int(row.pop("vcpu")),
        memory=MIB * int(row.pop("mib")),
        interfaces=int(row.pop("interfaces")),
        addresses_per_interface=int(row.pop("addresses")),
        price=float(row.pop("usd")),
        spot=row.pop("spot") == "1",
        local_disk=10**9 * int(row.pop("disk_gb")),
        resources={name: int(count) for name, _, count in devices},
        labels={INSTANCE_PREFIX + key: value for key, value in row.items() if value},
    )


@cache
def _first_types() -> dict[str, InstanceType]:
    figures = read_yaml(CONFIGS / "catalogue-v1.yaml")
    rows = [
        (f"{family}.{size}", arch, vcpu, vcpu * gib, interfaces, addresses, vcpu * price)
        for family, (arch, gib, price, extra) in figures["families"].items()
        for size, (vcpu, interfaces, addresses) in figures["sizes"].items()
        if size in figures["commonSizes"] + extra
    ] + [
        (name, "amd64", vcpu, gib, interfaces, addresses, gib * figures["burstablePerGibHour"])
        for name, (vcpu, gib, interfaces, addresses) in figures["burstable"].items()
    ]
    keys = ("name", "arch", "cpu", "memory", "interfaces", "addressesPerInterface", "price")
    return {
        name: InstanceType.model_validate(
            dict(zip(keys, (name, arch, vcpu, f"{gib}Gi", *network, round(price, 6)), strict=True))
        )
        for name, arch, vcpu, gib, *network, price in rows
    }


def is_burstable(name: str) -> bool:
    """Is it a T type such as t3.small, or a family, category or pattern of those alone?"""
    return name[:1] == "t" and name[1:2] in "0123456789*?["


def match_types(patterns: Iterable[str], names: Collection[str]) -> set[str]:
    """The names that the patterns match, such as `m6i.large` or `c7g.*`.

    One that starts with `!` takes its matches out of those found so far.
    """
    patterns = tuple(patterns)
    if patterns == ("*",):
        return set(names)
    if all(pattern in names for pattern in patterns):
        return set(patterns)
    return set(_matches(patterns, tuple(names)))


@lru_cache(256)
def _matches(patterns: tuple[str, ...], names: tuple[str, ...]) -> frozenset[str]:
    matched, known = set[str](), set(names)
    for pattern in patterns:
        glob = pattern.removeprefix("!")
        found = {glob} if glob in known else filter(re.compile(translate(glob)).match, names)
        (matched.update if glob == pattern else matched.difference_update)(found)
    return frozenset(matched)


def is_exotic(instance_type: InstanceType) -> bool:
    """Bare metal, or with a GPU or accelerator. Karpenter takes one only if no other will do."""
    devices = instance_type.resources.keys() - {"vpc.amazonaws.com/efa"}
    named = any(
        f"{INSTANCE_PREFIX}{k}-name" in instance_type.labels for k in ("gpu", "accelerator")
    )
    return bool(devices) or named or ".metal" in instance_type.name


@cache
def type_labels(instance_type: InstanceType) -> dict[str, str]:
    """Karpenter's well-known labels. As on real nodes, one that does not apply is absent."""
    family, _, size = instance_type.name.partition(".")
    category, generation = re.findall(r"^([a-z]*)(?:-\d+tb)?(\d*)", family)[0]
    return {
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": instance_type.arch,
        "node.kubernetes.io/instance-type": instance_type.name,
        f"{INSTANCE_PREFIX}family": family,
        f"{INSTANCE_PREFIX}category": category,
        f"{INSTANCE_PREFIX}generation": generation,
        f"{INSTANCE_PREFIX}size": size,
        f"{INSTANCE_PREFIX}cpu": str(instance_type.cpu // 1000),
        f"{INSTANCE_PREFIX}memory": str(instance_type.memory // MIB),
        f"{INSTANCE_PREFIX}capability-flex": str("-flex" in family).lower(),
    } | instance_type.labels
