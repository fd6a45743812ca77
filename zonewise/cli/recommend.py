"""`zonewise recommend`: launches for a cluster's pending pods, and nodes to retire."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from zonewise.cli.options import Discount, Exports, Offerings, SpotPrices, Subnets
from zonewise.envs.errors import InputError


def recommend(
    cluster: Exports,
    subnets: Subnets = None,
    policy: Annotated[
        str, typer.Option(metavar="NAME_OR_FILE", help="A built-in policy or an .onnx file.")
    ] = "pretrained",
    instance_types: Annotated[Path | None, typer.Option(help="As for `zonewise import`.")] = None,
    prices: Annotated[Path | None, typer.Option(help="As for `zonewise import`.")] = None,
    offerings: Offerings = None,
    spot_prices: SpotPrices = None,
    discount: Discount = 0.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the advice as JSON.")] = False,
    nodeclaims: Annotated[
        bool, typer.Option("--nodeclaims", help="Print karpenter.sh/v1 NodeClaims.")
    ] = False,
) -> None:
    """Advise which nodes to launch for pending pods, and which to retire. Nothing is changed."""
    import yaml

    from zonewise.agents.advice.node_claims import caveats, node_claims
    from zonewise.agents.advice.retirements import is_doomed
    from zonewise.agents.policies.registry import load_policy
    from zonewise.cli import recommend_text as text
    from zonewise.cli.terminal import printable
    from zonewise.importers import read_cluster

    if as_json and nodeclaims:
        raise InputError("--json and --nodeclaims each print a whole document. Choose one.")
    adviser = load_policy(policy)
    snapshot = read_cluster(cluster, subnets, instance_types, prices, offerings)
    snapshot = snapshot.with_discount(discount)
    if spot_prices:
        from zonewise.envs.traces.spot_prices import read_spot_prices  # it imports pandas

        snapshot = snapshot.with_spot_prices(read_spot_prices(spot_prices))
    advice = adviser.decide(snapshot, retire=not nodeclaims)
    sound = tuple(each for each in advice.retirements if not is_doomed(each, snapshot))
    advice = replace(advice, retirements=sound)

    if as_json:
        assumptions = [asdict(each) for each in snapshot.assumptions]
        document = {"policy": policy} | asdict(advice) | {"assumptions": assumptions}
        typer.echo(json.dumps(document, indent=2))
    elif nodeclaims:
        claims = yaml.safe_dump_all(node_claims(advice, snapshot), sort_keys=False)
        remarks = [text.headline(advice), *text.without_launch(advice)]
        remarks += [*text.notes(advice, snapshot), "", "Before applying:"]
        remarks += [line for each in caveats(advice, snapshot) for line in text.wrapped(each, "- ")]
        # Split at every kind of line break, or a name could end its comment and start a document.
        lines = printable("\n".join(remarks)).splitlines()
        typer.echo("".join(f"# {line}".rstrip() + "\n" for line in lines) + claims, nl=False)
    else:
        lines = [
            text.headline(advice),
            text.retirements_headline(advice, adviser.fleet),
            *text.beside_dollars(snapshot),
            *text.launches(advice),
            *text.without_launch(advice),
            *text.retirements(advice),
            *text.notes(advice, snapshot),
        ]
        typer.echo(printable("\n".join(lines)))
