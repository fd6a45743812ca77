"""`zonewise import`: a cluster's exported files to a scenario."""

import json
from pathlib import Path
from typing import Annotated

import typer

from zonewise.cli.options import Discount, Exports, Offerings, SpotPrices, Subnets
from zonewise.envs.errors import InputError
from zonewise.envs.files.collector import collector_paused


@collector_paused()
def import_cluster(
    cluster: Exports,
    subnets: Subnets = None,
    out: Annotated[
        Path | None, typer.Option(help="The scenario file to write. Without it, only summarise.")
    ] = None,
    instance_types: Annotated[
        Path | None, typer.Option(help="Output of aws ec2 describe-instance-types.")
    ] = None,
    prices: Annotated[
        Path | None, typer.Option(help="CSV of instance types and on-demand USD an hour.")
    ] = None,
    offerings: Offerings = None,
    spot_prices: SpotPrices = None,
    discount: Discount = 0.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")] = False,
) -> None:
    """Turn a cluster's export into a scenario that starts in the same state."""
    from zonewise.envs.files.outputs import refuse_overwrite, write_text
    from zonewise.importers.cluster import export_files, read_cluster
    from zonewise.importers.summary import describe, scenario_file, summarise

    if out:
        exports = (file for path in cluster for file in export_files(path))
        inputs = filter(None, (*exports, subnets, instance_types, prices, offerings, spot_prices))
        if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
            raise InputError(f"{out} is one of the files to import. Choose another --out.")
        refuse_overwrite(out, force)
    snapshot = read_cluster(cluster, subnets, instance_types, prices, offerings).with_discount(
        discount
    )
    if spot_prices:
        from zonewise.envs.traces.spot_prices import read_spot_prices  # it imports pandas

        snapshot = snapshot.with_spot_prices(read_spot_prices(spot_prices))
    if out:
        write_text(out, scenario_file(snapshot))
    if as_json:
        typer.echo(json.dumps(summarise(snapshot), indent=2))
    else:
        typer.echo("\n".join(describe(snapshot)))
    if out:
        typer.echo(f"Wrote {out}.", err=as_json)
