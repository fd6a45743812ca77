"""Running a scenario and its variants on the same episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from zonewise.agents.advice.present import simulate_present
from zonewise.agents.policies.registry import UPSTREAM
from zonewise.envs.building.build import build_blueprint
from zonewise.envs.core.aws.subnets import PREFIX
from zonewise.envs.errors import InputError
from zonewise.envs.scenario.load import parse_scenario, to_document
from zonewise.envs.scenario.schema import Scenario
from zonewise.envs.source import Source
from zonewise.evaluation.lineups import Lineup, play_lineups
from zonewise.evaluation.paired import first_keys, useful_jobs
from zonewise.whatif.autoscaler_fixes import autoscaler_fixes
from zonewise.whatif.conditions import CONDITIONS, episodes_under
from zonewise.whatif.network_fixes import network_fixes
from zonewise.whatif.patches.patch import Patch, as_yaml, instructions
from zonewise.whatif.patches.steps import is_covered, steps_between
from zonewise.whatif.pool_fixes import pool_fixes
from zonewise.whatif.variant import OWN, Variant, differences
from zonewise.whatif.workload_fixes import workload_fixes

AS_IS = Variant("as-is", "The cluster as it is", {})


@dataclass(frozen=True)
class Trial:
    variant: Variant
    scenario: Scenario  # with the change made
    policy: str


def trial_of(scenario: Scenario, variant: Variant, policy: str | None) -> Trial:
    """With no `policy`, it runs under the autoscaler whose scale-down rule it has."""
    varied = scenario
    if variant.overrides:
        varied = parse_scenario(to_document(scenario), f"variant {variant.name}", variant.overrides)
        variant = _with_patches(variant, scenario, varied)
        if varied.cni != scenario.cni:
            varied = _with_addresses_returned(scenario, varied)
        # fail before any run
        build_blueprint(varied.model_copy(update={"name": f"variant {variant.name}"}))
    return Trial(variant, varied, policy or variant.policy or varied.scale_down.rule)


def fixes_for(scenario: Scenario) -> list[Variant]:
    """The built-in changes that this cluster can take, and has not made yet."""
    fixes = (
        *workload_fixes(build_blueprint(scenario)),
        *network_fixes(scenario),
        *pool_fixes(scenario),
        *autoscaler_fixes(scenario),
    )
    return [fix for fix in fixes if fix.overrides]


def plan_trials(
    scenario: Scenario, own: Sequence[Variant] = (), policy: str | None = None
) -> tuple[list[Trial], list[str]]:
    """The cluster as it is, the user's variants and the fixes that apply; and notes on the rest."""
    trials, notes = {AS_IS.name: trial_of(scenario, AS_IS, policy)}, []
    for variant in own:
        if variant.name in trials:
            raise InputError(f"--variant: the name {variant.name} is taken. Choose another.")
        trials[variant.name] = trial_of(scenario, variant, policy)
        _check_comparable(scenario, trials[variant.name])
    for fix in fixes_for(scenario):
        if fix.name not in trials and not (policy and fix.policy):
            try:
                trials[fix.name] = trial_of(scenario, fix, policy)
            except InputError as error:  # for example, listed pods no longer fit their node
                notes.append(f"Not tried: {error}")
    return list(trials.values()), notes


def run_trials(
    trials: Sequence[Trial],
    traces: Source,
    episodes: int,
    seed: int,
    jobs: int,
    advance: Callable[[float], None] = lambda episodes: None,
) -> pd.DataFrame:
    """The rows of episodes.csv: one for each variant, condition and episode."""
    keys = {name: first_keys(seed, episodes_under(name, episodes)) for name in CONDITIONS}
    days = [(name, key) for name in CONDITIONS for key in keys[name]]
    lineups = [
        Lineup(_conditions(trial, traces), days, {trial.variant.name: trial.policy})
        for trial in sorted(trials, key=lambda trial: trial.policy in UPSTREAM)  # agents are slower
    ]
    played = play_lineups(lineups, jobs, advance).results
    return pd.DataFrame(
        {"variant": trial.variant.name, "condition": name, "policy": policy, "episode": key.number}
        | played[name, trial.variant.name, key.number]
        for policy, name in product({trial.policy: None for trial in trials}, CONDITIONS)
        for trial in trials
        if trial.policy == policy
        for key in keys[name]
    )


def jobs_for(trials: Sequence[Trial], traces: Source, episodes: int) -> int:
    calm = (replace(traces, scenarios=(trial.scenario,)) for trial in trials)
    return useful_jobs(calm, sum(episodes_under(name, episodes) for name in CONDITIONS))


def _conditions(trial: Trial, traces: Source) -> dict[str, Source]:
    return {
        name: replace(traces, scenarios=(condition.impose(trial.scenario),))
        for name, condition in CONDITIONS.items()
    }


def _with_patches(variant: Variant, scenario: Scenario, varied: Scenario) -> Variant:
    """Derived from the two scenarios, so that what is applied is what was simulated."""
    steps = list(steps_between(scenario, varied))
    by_hand = [variant.by_hand, instructions(steps)]
    if variant.title == OWN:
        changes = differences(scenario, varied)
        if rest := {key: value for key, value in changes.items() if not is_covered(key)}:
            by_hand.append(f"# In the scenario, with no patch\n{as_yaml(rest)}")
    patches = tuple(step for step in steps if isinstance(step, Patch))
    return replace(variant, patches=patches, by_hand="\n".join(filter(None, by_hand)))


def _with_addresses_returned(scenario: Scenario, varied: Scenario) -> Scenario:
    """Restate `freeAddresses` as what others hold, so that the listed nodes take theirs afresh.

    The stated count is what the nodes leave under the old CNI settings. Kept as it is, it would
    hide all that new settings free, or take, on the nodes that exist.
    """
    if all(subnet.free_addresses is None for subnet in scenario.subnets):
        return varied
    state = simulate_present(scenario).state
    nodes, subnets = state.nodes[0], state.subnets[0]
    taken, pooled = (
        np.bincount(nodes["subnet"], nodes[field], len(subnets)).astype(int)
        for field in ("addresses", "pod_addresses")
    )
    restated = {}
    for s, subnet in enumerate(scenario.subnets):
        if subnet.free_addresses is not None:
            prefixes = subnet.free_prefixes
            if prefixes is not None and scenario.cni.prefix_delegation:
                prefixes = int(subnets["free_prefixes"][s] + pooled[s] // PREFIX)
            held = max(0, subnet.usable - int(subnets["free"][s] + taken[s]))
            restated[subnet] = subnet.model_copy(
                update={"free_addresses": None, "held_by_others": held, "free_prefixes": prefixes}
            )
    return varied.model_copy(update={"subnets": tuple(restated.get(s, s) for s in varied.subnets)})


def _check_comparable(scenario: Scenario, trial: Trial) -> None:
    name = trial.variant.name
    if trial.scenario == scenario:
        raise InputError(f"variant {name} changes nothing in {scenario.name}. Check its values.")
    for key in ("duration", "objective"):
        if getattr(trial.scenario, key) != getattr(scenario, key):
            raise InputError(
                f"variant {name} changes `{key}`, so its total would not be comparable. "
                "Change that for all variants, with --set."
            )
