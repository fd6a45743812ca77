"""Each variant alone, and then the most promising of them together."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from zonewise.envs.core.state.codes import PARTS
from zonewise.envs.errors import InputError
from zonewise.envs.source import Source
from zonewise.whatif.effects import RAISES, Findings, find_effects
from zonewise.whatif.per_tb import change_per_tb
from zonewise.whatif.trials import Trial, fixes_for, jobs_for, run_trials, trial_of
from zonewise.whatif.variant import Variant

COMBINED = "combined"
WORTH_COMBINING = 0.01  # of the total: the least that a variant must take off one part


def try_all(
    trials: Sequence[Trial],
    traces: Source,
    episodes: int,
    seed: int,
    advance: Callable[[float], None] = lambda episodes: None,
) -> tuple[Findings, pd.DataFrame]:
    """The findings, and the rows of episodes.csv. The first trial is the cluster as it is."""
    jobs = jobs_for(trials, traces, episodes)
    table = run_trials(trials, traces, episodes, seed, jobs, advance)
    per_tb = {t.variant.name: change_per_tb(trials[0], t, traces, episodes, seed) for t in trials}
    findings = find_effects(trials, table, per_tb)
    members = _worth_combining(findings)
    if len(members) < 2 or any(trial.variant.name == COMBINED for trial in trials):
        return findings, table
    try:
        together = trial_of(trials[0].scenario, _combined(members, trials[0]), trials[0].policy)
    except InputError:  # each is valid alone, and the findings on them still stand
        return findings, table
    rows = run_trials([together], traces, episodes, seed, jobs, advance)
    table = pd.concat([table, rows], ignore_index=True)
    return find_effects([*trials, together], table, per_tb), table


def _worth_combining(findings: Findings) -> list[Variant]:
    """The variant that takes most off each part of the objective, and then any other that clearly
    lowers the total, unless it edits a key that another does.

    A fix may only move the cost: more addresses end the waiting, and let the cheapest zone fill
    further. Such a fix pays together with one for the cost that it adds.
    """
    least = WORTH_COMBINING * findings.usd_a_month["total"].mean
    savings = [
        (part == "total", change.mean, part, effect.variant)
        for effect in findings.variants
        for part in (*PARTS, "total")
        if effect.variant.combinable and effect.calm.verdict != RAISES
        if (change := effect.usd_a_month[part]).high < 0 and change.mean < -least
    ]
    members: dict[str, Variant] = {}  # by the part that it is there for, or else its name
    for in_all, _, part, variant in sorted(savings, key=lambda saving: saving[:2]):
        others = (each for each in members.values() if each is not variant)
        if all(each.overrides.keys().isdisjoint(variant.overrides) for each in others):
            members.setdefault(variant.name if in_all else part, variant)
    return list({variant.name: variant for variant in members.values()}.values())


def _combined(members: Sequence[Variant], as_is: Trial) -> Variant:
    overrides: dict[str, Any] = {}
    for member in members:
        overrides |= member.overrides
    # As they were proposed, since `trial_of` adds the instructions for the whole.
    own_steps = {fix.name: fix.by_hand for fix in fixes_for(as_is.scenario)}
    sentences = (each for member in members for each in re.split(r"(?<=\.) ", member.caveat))
    return Variant(
        COMBINED,
        " + ".join(member.name for member in members),
        overrides,
        "\n".join(filter(None, (own_steps[member.name] for member in members))),
        " ".join(filter(None, dict.fromkeys(sentences))),
    )
