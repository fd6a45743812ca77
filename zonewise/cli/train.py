"""`zonewise train` and `zonewise export`."""

import importlib.util
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zonewise.cli.options import SCENARIO_HELP, Demand, Force, Seed, Set, SpotPrices
from zonewise.envs.errors import InputError

if TYPE_CHECKING:
    from zonewise.agents.training.run_folder import RunFolder

DEFAULT_MINUTES = 5


def require_training() -> None:
    for module in ("torch", "sb3_contrib", "tensorboard", "onnx", "onnxscript"):
        if importlib.util.find_spec(module) is None:
            raise InputError(
                f"This needs {module}. In the zonewise checkout, run: pip install '.[train]'"
            )


def train(
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run folder to make.")],
    scenarios: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SCENARIO]...", help=f"{SCENARIO_HELP} By default, random."),
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(min=0, help=f"Of training, in all. By default, {DEFAULT_MINUTES}."),
    ] = None,
    steps: Annotated[int | None, typer.Option(min=0, help="Or how many steps, in all.")] = None,
    seed: Seed = 0,
    start_from: Annotated[
        str | None,
        typer.Option(
            "--from",
            help="`scratch` for random weights, or `pretrained` or an exported policy to "
            "fine-tune. By default, the heuristic.",
        ),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(help="`fleet`, the default, or `provisioning` to learn launches alone."),
    ] = None,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="YAML with changes to the training recipe.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last checkpoint in --out.")
    ] = False,
    overrides: Set = None,
    demand: Demand = None,
    spot_prices: SpotPrices = None,
) -> None:
    """Train an agent (MaskablePPO by default), keeping the best checkpoint on validation."""
    require_training()
    from zonewise.agents.training.run_folder import RunFolder
    from zonewise.agents.training.settings import read_settings
    from zonewise.cli.terminal import note
    from zonewise.envs.scenario.load import parse_overrides
    from zonewise.envs.source import Source

    if minutes is not None and steps is not None:
        raise InputError("Give either --minutes or --steps.")
    folder = RunFolder(out)
    if resume and folder.has_run:
        note([f"Resuming {out}, with the scenarios, seed and settings that it began with."])
        if minutes is not None or steps is not None:
            folder.set_length(minutes, steps)
    else:
        if not folder.is_unused:
            raise InputError(
                f"{out} already exists. Choose another --out, or --resume a run there."
            )
        if resume and not scenarios:
            raise InputError(f"{out} holds no run to resume. Give the whole command again.")
        changes = parse_overrides(overrides or [])
        source = Source.open(scenarios or "random", changes, demand, spot_prices)
        note(source.notes())
        folder.create(
            source,
            read_settings(settings, {"task": task} if task else {}, start_from),
            command=shlex.join(["zonewise", *sys.argv[1:]]),
            seed=seed,
            minutes=DEFAULT_MINUTES if minutes is None and steps is None else minutes,
            steps=steps,
            start_from=start_from,
        )
    _train_with_progress(folder)


def _train_with_progress(folder: "RunFolder") -> None:
    from rich import progress as bars

    from zonewise.agents.policies.exported import untrained_note
    from zonewise.agents.training.learner import Progress
    from zonewise.agents.training.train import train as train_run
    from zonewise.agents.training.validation import AGENT, Curves
    from zonewise.cli.terminal import note, progress_bars, stderr

    columns = (bars.BarColumn(20), bars.TaskProgressColumn(), bars.TimeElapsedColumn())
    quoted = shlex.quote(str(folder.path))
    excess: dict[str, float] = {}
    with progress_bars(*columns, "{task.description}") as bar:
        task = bar.add_task("starting", total=1)

        def announce(stage: str) -> None:
            bar.update(task, description=stage)
            if not stderr.is_terminal:
                note([f"{stage[0].upper()}{stage[1:]}."])

        def watch(progress: Progress, share: float, curves: dict[str, Curves]) -> None:
            excess.update({name: curve["excess"] for name, curve in curves.items()})
            text = f"{progress.steps:,} steps"
            if AGENT in excess:
                text += f", excess ${excess[AGENT]:.2f}"
            if "karpenter" in excess:
                text += f" (karpenter ${excess['karpenter']:.2f})"
            bar.update(task, completed=share, description=text)

        try:
            done = train_run(folder, watch, announce)
        except KeyboardInterrupt:
            note([f"Stopped. Go on with: zonewise train --resume --out {quoted}"])
            raise
    excess[AGENT] = done.best_excess
    note(
        [
            f"Trained for {done.steps:,} steps, and kept the policy of step {done.best_steps:,}.",
            *([] if done.best_steps else [untrained_note(folder.read_run().start)]),
            "Excess an episode on the validation episodes (geometric mean):",
            *(
                f"  {name:28} ${usd:.2f}"
                for name, usd in sorted(excess.items(), key=lambda e: e[1])
            ),
            f"Next: zonewise export {quoted} --out policy.onnx",
        ]
    )


def export(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .onnx file to write.")],
    force: Force = False,
) -> None:
    """Write a run's best policy as one ONNX file, which runs without torch."""
    require_training()
    from zonewise.cli.terminal import note
    from zonewise.envs.files.outputs import refuse_overwrite

    refuse_overwrite(out, force)
    from zonewise.agents.policies.exported import ExportedPolicy
    from zonewise.agents.training.export import export as export_run

    export_run(run, out)
    note([f"Wrote {out} ({out.stat().st_size / 1000:.0f} kB)."])
    note(filter(None, [ExportedPolicy(out).untrained_note]))
