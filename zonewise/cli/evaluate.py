"""`zonewise evaluate`: policies on paired episodes, to a table and a report."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from zonewise.cli.options import SCENARIO_HELP, Demand, Force, Seed, Set, SpotPrices

OUTPUTS = ("episodes.csv", "summary.json", "report.html")


def evaluate(
    scenarios: Annotated[
        list[str],
        typer.Argument(metavar="SCENARIO...", help=f"{SCENARIO_HELP} Also `standard` or `random`."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help=f"Where to write {', '.join(OUTPUTS)}.")],
    policy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME_OR_FILE",
            help="A built-in name, an .onnx file or module:object; repeat it for more. The "
            "upstream baselines are added unless you name one. By default, every built-in policy.",
        ),
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, help="For each scenario and policy.")] = 100,
    seed: Seed = 0,
    assignments: Set = None,
    demand: Demand = None,
    spot_prices: SpotPrices = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, help="Worker processes. By default every core, if the run is long."),
    ] = None,
    force: Force = False,
) -> None:
    """Compare policies on the same simulated days, and write a report."""
    from zonewise.agents.policies.registry import load_policy
    from zonewise.cli.evaluate_table import print_summary
    from zonewise.cli.terminal import note, progress_bars
    from zonewise.envs.files.outputs import refuse_overwrite
    from zonewise.envs.scenario.load import parse_overrides
    from zonewise.envs.source import Source
    from zonewise.evaluation.conditions import conditions_of
    from zonewise.evaluation.paired import by_name, play_paired, useful_jobs, with_baselines
    from zonewise.evaluation.summary import summarise
    from zonewise.report.evaluation import draw_scenarios, write_report, write_summary
    from zonewise.report.page import write_csv

    for output in OUTPUTS:
        refuse_overwrite(out / output, force)
    policies = {name: load_policy(name) for name in with_baselines(policy or [])}
    source = Source.open(scenarios, parse_overrides(assignments or []), demand, spot_prices)
    sources = by_name(source)
    options: dict[str, Sequence[object]] = {
        "--policy": list(policies),
        "--episodes": [episodes],
        "--seed": [seed],
        "--set": assignments or [],
        "--demand": [demand] if demand else [],
        "--spot-prices": [spot_prices] if spot_prices else [],
        "--out": ["rerun"],
    }
    words = [str(word) for flag, values in options.items() for v in values for word in (flag, v)]
    command = shlex.join(["zonewise", "evaluate", *scenarios, *words])
    traces = [str(path) for path in (demand, spot_prices) if path]
    conditions = conditions_of(source, sources, policies, seed, command, scenarios, traces)
    note(conditions.notes)

    runs = len(policies) * episodes
    jobs = jobs or useful_jobs(sources.values(), runs)
    with progress_bars() as progress:
        bar = progress.add_task("Simulating", total=len(sources) * runs)
        table, timelines = play_paired(
            sources,
            {name: name for name in policies},
            episodes,
            seed,
            jobs,
            lambda done: progress.advance(bar, done),
        )
        write_csv(out / "episodes.csv", table)
        summary = summarise(table)
        drawn = draw_scenarios(summary, sources, seed, timelines, jobs)
        figures = dict(progress.track(drawn, len(sources), description="Drawing"))
        write_summary(out / "summary.json", summary, conditions, figures)
        write_report(out / "report.html", summary, conditions, figures, policies[summary.subject])
    print_summary(summary, conditions, figures)
    note([f"Wrote {', '.join(OUTPUTS)} in {out}."])
