"""The command line. Each command imports what it needs when it runs, so --help stays quick."""

import atexit
import gc
import sys

import typer

from zonewise.cli.control import control
from zonewise.cli.evaluate import evaluate
from zonewise.cli.import_ import import_cluster
from zonewise.cli.locks import locking_out
from zonewise.cli.recommend import recommend
from zonewise.cli.scenarios import scenarios
from zonewise.cli.sweep import sweep
from zonewise.cli.train import export, train
from zonewise.cli.whatif import whatif
from zonewise.envs.errors import InputError

app = typer.Typer(
    help="Simulate a Kubernetes cluster on AWS, train a node-provisioning agent, and compare it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(scenarios)
app.command()(locking_out(train, folder=True))
app.command()(locking_out(export, folder=False))
app.command()(locking_out(evaluate, folder=True))
app.command("import")(locking_out(import_cluster, folder=False))
app.command()(recommend)
app.command()(locking_out(control, folder=False, option="record"))
app.command()(locking_out(whatif, folder=True))
app.command()(locking_out(sweep, folder=True))


def main() -> None:
    atexit.register(gc.freeze)  # or the exit spends a quarter of a second on Numba's objects
    try:
        app()
    except (InputError, OSError, MemoryError) as error:
        from zonewise.cli.terminal import note

        full = "Out of memory. Use a smaller scenario, or fewer --jobs or worlds."
        note([f"Error: {full if isinstance(error, MemoryError) else error}"])
        sys.exit(2)
