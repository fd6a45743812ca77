"""`python -m benchmarks.live`. KUBE_BIN and KARPENTER name folders, as for `make live-test`."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.live.scale import measure
from benchmarks.live.versus import markdown, play_all
from benchmarks.rig.programs import real_definitions
from benchmarks.table import hardware

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)


@app.command()
def versus(
    out: Annotated[Path, typer.Argument(help="Takes each run's logs, and runs.csv.")],
    case: Annotated[list[str] | None, typer.Option(help="By default, all ten.")] = None,
    policy: str = "pretrained",
    repeats: int = 2,
    at_once: Annotated[int, typer.Option(help="Control planes, of about 1 GB each.")] = 10,
) -> None:
    """The real Karpenter alone, and with zonewise in charge. A run takes five minutes."""
    if not real_definitions():  # without their defaults, Karpenter runs and does nothing
        raise typer.BadParameter("Set KARPENTER to a folder with its program and its checkout.")
    print(hardware())
    print(markdown(play_all(case or (), policy, repeats, at_once, out)))


@app.command()
def scale(nodes: int = 300, trials: int = 300, policy: str = "pretrained") -> None:
    """Seconds from a pod's creation to its NodeClaim, and the controller's peak memory."""
    print(hardware())
    with TemporaryDirectory() as folder:
        print(json.dumps(measure(nodes, trials, policy, Path(folder))))


app()
