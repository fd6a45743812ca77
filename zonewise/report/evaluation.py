"""The report of `zonewise evaluate`, as a page and as JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import joblib
from markupsafe import Markup

from zonewise.agents.policies.exported import ExportedPolicy
from zonewise.agents.policies.policy import Policy
from zonewise.agents.policies.registry import BUILT_IN, load_policy
from zonewise.agents.workers import worker_pool
from zonewise.envs.source import Source
from zonewise.envs.world.episode import EpisodeKey
from zonewise.evaluation import statistics
from zonewise.evaluation.conditions import Conditions
from zonewise.evaluation.lineups import Label
from zonewise.evaluation.paired import episode_keys
from zonewise.evaluation.summary import ScenarioSummary, Summary
from zonewise.evaluation.timelines import LongWait, Timeline, replay
from zonewise.report import charts, formats, labels, verdict
from zonewise.report.episode_charts import EpisodeCharts, episode_charts
from zonewise.report.page import colours, write_json, write_page

SUMMARY_VERSION = 1


class Figures(NamedTuple):
    """Those of one scenario."""

    excess: list[Markup]
    trade_offs: list[Markup]
    episodes: dict[int, EpisodeCharts]  # the subject's typical episode and its worst, by number
    long_waits: list[LongWait]  # under the subject, in its typical episode


def write_summary(
    path: Path, summary: Summary, conditions: Conditions, figures: Mapping[str, Figures]
) -> None:
    clusters = verdict.standings(summary, conditions)
    document = {
        "version": SUMMARY_VERSION,
        "headline": verdict.headline(summary, clusters),
        "clusters": {
            name: asdict(each) | {"long_waits": list(map(asdict, figures[name].long_waits))}
            for name, each in clusters.items()
        },
        "excess_verdict": verdict.excess_verdict(summary),
    }
    write_json(path, document | asdict(summary) | asdict(conditions))


def draw_scenarios(
    summary: Summary,
    sources: Mapping[str, Source],
    seed: int,
    recorded: Mapping[Label, Timeline],
    jobs: int = 1,
) -> Iterator[tuple[str, Figures]]:
    """The summary's policies are named as `load_policy` takes them.

    Args:
        recorded: timelines that need no replay.
    """
    workers = min(jobs, joblib.cpu_count())
    policies = {policy: load_policy(policy) for _, policy, _ in _shown(summary)}
    replays = {
        # Fitted here, since a worker would search for the tuned settings again.
        (name, policy, number): joblib.delayed(_replay)(
            policy, replace(policies[policy].fitted(sources[name])), *episode_keys(seed, [number])
        )
        for name, policy, number in _shown(summary)
        if (name, policy, number) not in recorded
    }
    replayed = worker_pool(workers, max_nbytes=None)(replays.values())
    timelines = {**recorded, **dict(zip(replays, replayed, strict=True))}
    days: dict[str, dict[int, dict[str, Timeline]]] = {name: {} for name in sources}
    for name, policy, number in _shown(summary):
        days[name].setdefault(number, {})[policy] = timelines[name, policy, number]
    drawn = worker_pool(workers if len(sources) > 1 else 1, return_as="generator")(
        joblib.delayed(_draw)(
            summary.scenarios[name], summary.subject, replace(source), seed, days[name]
        )
        for name, source in sources.items()
    )
    yield from zip(sources, drawn, strict=True)


def _shown(summary: Summary) -> Iterator[Label]:
    """The subject's typical and worst episodes, under it and under its rival."""
    for name, scenario in summary.scenarios.items():
        worst = scenario.policies[summary.subject].worst_episodes[0].episode
        yield from product(
            [name], (summary.subject, scenario.rival), (scenario.typical_episode, worst)
        )


def _replay(policy: str, fitted: Source, key: EpisodeKey) -> Timeline:
    return replay(load_policy(policy), [fitted.episode(key)])[0]


def _draw(
    scenario: ScenarioSummary,
    subject: str,
    source: Source,
    seed: int,
    days: Mapping[int, Mapping[str, Timeline]],
) -> Figures:
    colour = colours(scenario.policies)
    means = {policy: outcome.means for policy, outcome in scenario.policies.items()}
    gaps = {policy: outcome.differences["excess"] for policy, outcome in scenario.policies.items()}

    def against_bill(column: str, unit: str, scale: float = 1) -> Markup:
        points = {
            policy: (mean["bill"], statistics.Interval(*(scale * end for end in mean[column])))
            for policy, mean in means.items()
        }
        return charts.trade_off(points, colour, "Instance bill, USD an episode", unit)

    excess = {policy: mean["excess"] for policy, mean in means.items()}
    return Figures(
        excess=[
            charts.intervals(excess, colour, "Excess, USD an episode", 0),
            charts.intervals(gaps, colour, "Less the best baseline's, USD an episode", 0),
        ],
        trade_offs=[
            against_bill("waiting_pod_minutes", "Pod-minutes waiting"),
            against_bill("fullest_zone_share", "Fullest zone, % of vCPU", 100),
        ],
        episodes={
            key.number: episode_charts(source.episode(key).plan.scenario, days[key.number])
            for key in episode_keys(seed, days)
        },
        long_waits=days[scenario.typical_episode][subject].long_waits,
    )


def write_report(
    path: Path,
    summary: Summary,
    conditions: Conditions,
    figures: Mapping[str, Figures],
    subject: Policy,
) -> None:
    colour = colours(next(iter(summary.scenarios.values())).policies)
    objectives: dict[tuple[tuple[str, Any], ...], list[str]] = {}  # and the scenarios of each
    for name, setting in conditions.settings.items():
        objectives.setdefault(tuple(setting.objective.items()), []).append(name)
    # A user's own policy opens with its curve. The shipped one's would hide their clusters.
    trained = subject if isinstance(subject, ExportedPolicy) else None
    curve = None
    if trained and trained.curve and summary.subject not in BUILT_IN:
        kept = trained.provenance.get("steps")
        curve = charts.learning_curve(trained.curve, kept, colour[summary.subject])
    write_page(
        path,
        "evaluation.html",
        summary=summary,
        conditions=conditions,
        clusters=verdict.standings(summary, conditions),
        objectives=objectives,
        figures=figures,
        trained=trained,
        curve=curve,
        ranking=charts.intervals(
            summary.ratio_to_upstream, colour, "Excess, times the best upstream baseline's", 1
        ),
        colours=colour,
        shapes={name: charts.MARKERS[marker] for name, marker in charts.markers(colour).items()},
        formats=formats,
        labels=labels,
        verdict=verdict,
        statistics=statistics,
    )
