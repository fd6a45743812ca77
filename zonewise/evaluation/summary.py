"""What the episodes say: the content of summary.json, the terminal's table and the report."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from zonewise.agents.policies.registry import RIVALS
from zonewise.evaluation.statistics import (
    MIN_EPISODES,
    Interval,
    differences,
    excess_ratio,
    mean_interval,
    probability_of_improvement,
)

REAL_DOLLARS = ("bill", "traffic")
PENALTIES = ("waiting", "disruption", "imbalance")
WORST_EPISODES = 3
RIVAL = "karpenter"

Episodes = dict[str, pd.DataFrame]  # of one scenario: for each policy, (episodes, measures)


@dataclass(frozen=True)
class BadEpisode:
    episode: int
    excess: float
    reference_excess: float


@dataclass(frozen=True)
class Outcome:
    """One policy on one scenario. Comparisons are with the scenario's reference."""

    means: dict[str, Interval]  # of each measure
    differences: dict[str, Interval]  # this policy less the reference, paired by episode
    ratio: Interval
    probability_of_improvement: Interval
    worst_episodes: list[BadEpisode]
    against_rival: dict[str, Interval]  # as `differences`, from the scenario's rival


@dataclass(frozen=True)
class ScenarioSummary:
    reference: str  # the baseline with the lowest mean excess
    winners: list[str]  # the policy with the lowest mean excess, and any that tie with it
    beaten_by: dict[str, Interval]  # the subject's excess less that of each policy that did better
    typical_episode: int  # where the subject's excess is its median
    policies: dict[str, Outcome]
    rival: str  # what the headline is against: Karpenter if it ran, and else the reference
    real_dollars_against: dict[str, Interval]  # the subject's less each baseline's
    # USD an episode. `bill_floor` covers waiting too, such as that of pods that can never run. So
    # a fleet that keeps pods waiting no more than the best policy did bills at least the rest.
    least_real_dollars: float

    @property
    def measured(self) -> set[str]:
        """The measures that apply and are not zero, under some policy."""
        means = (outcome.means for outcome in self.policies.values())
        return {name for each in means for name, value in each.items() if abs(value.mean) > 0}


@dataclass(frozen=True)
class Summary:
    subject: str  # the policy on trial
    baselines: list[str]  # those from which each scenario's reference is picked
    episodes: int
    ratio_to_upstream: dict[str, Interval]  # of each policy, best first
    # The subject less the references, over one episode of every scenario. Parts of the objective.
    combined_differences: dict[str, Interval]
    scenarios: dict[str, ScenarioSummary]

    def direction(self, difference: Interval) -> int:
        """-1 if it is surely below zero, 1 if surely above, and 0 if the episodes cannot tell."""
        sure = difference.excludes_zero and self.episodes >= MIN_EPISODES
        return int(np.sign(difference.mean)) if sure else 0


def summarise(table: pd.DataFrame) -> Summary:
    """From the rows of episodes.csv, which must include an upstream baseline."""
    names = list(table["policy"].unique())
    # The first policy named, but one's own before a built-in baseline.
    subject = min(names, key=lambda name: (name in RIVALS, name == "random", name == "heuristic"))
    baselines = [name for name in names if name in RIVALS and name != subject] or [subject]
    by_scenario = _split(table)
    scenarios = {
        scenario: _scenario(episodes, subject, baselines)
        for scenario, episodes in by_scenario.items()
    }
    excess = {name: [each[name]["excess"] for each in by_scenario.values()] for name in names}
    ratios = {name: excess_ratio(excess[name], [excess[b] for b in baselines]) for name in names}
    combined = {
        part: mean_interval(
            sum(
                differences(each[subject][part], each[scenarios[scenario].reference][part])
                for scenario, each in by_scenario.items()
            )
        )
        for part in ("excess", "real_dollars", "penalties", *REAL_DOLLARS, *PENALTIES)
    }
    ranked = dict(sorted(ratios.items(), key=lambda item: item[1].mean))
    return Summary(subject, baselines, table["episode"].nunique(), ranked, combined, scenarios)


def _split(table: pd.DataFrame) -> dict[str, Episodes]:
    table = table.assign(
        excess=table["total"] - table["floor"],
        real_dollars=table[list(REAL_DOLLARS)].sum(axis=1),
        penalties=table[list(PENALTIES)].sum(axis=1),
    )
    by_scenario: dict[str, Episodes] = {}
    for (scenario, policy), rows in table.groupby(["scenario", "policy"], sort=False):
        measures = rows.set_index("episode").drop(columns=["scenario", "policy"]).sort_index()
        by_scenario.setdefault(str(scenario), {})[str(policy)] = measures
    return by_scenario


def _scenario(episodes: Episodes, subject: str, baselines: list[str]) -> ScenarioSummary:
    excess = {name: rows["excess"] for name, rows in episodes.items()}
    reference = min(baselines, key=lambda name: excess[name].mean())
    rival, billed = RIVAL if RIVAL in baselines else reference, episodes[subject]["real_dollars"]
    gaps = {name: mean_interval(differences(excess[subject], excess[name])) for name in excess}
    ranked = sorted(gaps, key=lambda name: -gaps[name].mean)
    waiting = min(float(rows["waiting"].mean()) for rows in episodes.values())
    floor = episodes[rival].get("bill_floor", episodes[rival]["floor"])  # older rows have just one
    in_order = excess[subject].sort_values(kind="stable").index
    return ScenarioSummary(
        reference=reference,
        winners=[name for name in ranked if gaps[name].mean == gaps[ranked[0]].mean],
        beaten_by={name: gaps[name] for name in ranked if gaps[name].mean > 0},
        typical_episode=int(in_order[(len(in_order) - 1) // 2]),
        policies={name: _outcome(episodes, name, reference, rival, baselines) for name in episodes},
        rival=rival,
        least_real_dollars=max(0.0, float(floor.mean()) - waiting),
        real_dollars_against={
            name: mean_interval(differences(billed, episodes[name]["real_dollars"]))
            for name in baselines
        },
    )


def _outcome(
    episodes: Episodes, name: str, reference: str, rival: str, baselines: list[str]
) -> Outcome:
    own, other = episodes[name], episodes[reference]
    worst = own["excess"].nlargest(WORST_EPISODES).index
    return Outcome(
        means={measure: mean_interval(own[measure]) for measure in own.columns},
        differences=_differences(own, other),
        ratio=excess_ratio([own["excess"]], [[episodes[b]["excess"]] for b in baselines]),
        probability_of_improvement=probability_of_improvement(own["excess"], other["excess"]),
        worst_episodes=[
            BadEpisode(int(n), float(own["excess"][n]), float(other["excess"][n])) for n in worst
        ],
        against_rival=_differences(own, episodes[rival]),
    )


def _differences(own: pd.DataFrame, other: pd.DataFrame) -> dict[str, Interval]:
    return {name: mean_interval(differences(own[name], other[name])) for name in own.columns}
