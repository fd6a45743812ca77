"""Retirements: create the replacement, wait for it, check again, and only then delete."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from zonewise.agents.advice.retirements import Retirement, blocker, is_doomed
from zonewise.control import metrics
from zonewise.control.actor import Actor, HeldBack
from zonewise.control.journal import retirement_text
from zonewise.control.launching import our_claim
from zonewise.control.mover import Mover
from zonewise.control.objects import REPLACES_KEY, Claim
from zonewise.control.sight import Sight, real_name
from zonewise.envs.building.eligibility import POOL_KEY

# Seconds. What blocks a move whose replacement is ready often passes, as another drain ends.
CHECK_EVERY, GIVE_UP_AFTER = 2, 30
TRIES = 3  # for a review to find a move that would hold


@dataclass
class Retirer(Mover):
    """A restart loses nothing of a move."""

    def __post_init__(self) -> None:
        self._said: set[tuple[str, ...]] = set()  # the nodes of each move that was last advised
        self._next_check = 0.0

    def review(self, sight: Sight) -> Iterator[None]:
        """It yields between its parts, so that a pending pod never waits for the whole of it."""
        actor, said, self._said, saving = self._actor, self._said, set(), 0.0
        for retirement in self._advise(sight):
            yield
            if retirement is None:
                continue
            kind = "replacement" if retirement.replacement else "retirement"
            move, saving = retirement_text(retirement), saving + retirement.monthly_saving
            if actor:
                move = f"begin to {move}" if retirement.replacement else move
                with self._journal.doing(kind, move, retirement.reason):
                    self._begin(actor, retirement, sight)
                    continue
                break  # each counts on those before it
            if retirement.nodes not in said:
                self._journal.would(kind, move, retirement.reason)
            self._said.add(retirement.nodes)
        metrics.SAVING.set(saving)

    def finish_replacements(self) -> None:
        """One at a time, so that each is checked against what the one before it left."""
        ready = [c for c in self._cache.claims().values() if _is_open(c) and c.initialized]
        if not (self._actor and ready) or time.monotonic() < self._next_check:
            return
        sight = self._look()
        if not any(self._finish(self._actor, claim, sight) for claim in ready):
            self._next_check = time.monotonic() + CHECK_EVERY

    def _advise(self, sight: Sight) -> Iterator[Retirement | None]:
        """The policy's moves, but for replacements that their later check would stop.

        None follows each piece of work that gave no move.
        """
        open_moves = [claim for claim in sight.claims.values() if _is_open(claim)]
        leaving = {old.node for new in open_moves for old in _replaced_by(new, sight)}
        held = sight.under_spent_budgets() | {claim.node for claim in open_moves}
        held |= self._out_of_reach(sight) if self._actor else set()
        failed = self._failed_types
        for _ in range(TRIES):
            snapshot, doomed = sight.adjusted(held, leaving, failed_types=failed), []
            advised = self._policy.decide(snapshot).retirements
            yield None
            for retirement in advised:
                if is_doomed(retirement, snapshot):
                    doomed.append(retirement)
                yield None if retirement in doomed else retirement
            if not advised or len(doomed) < len(advised):
                return
            held |= {node for retirement in doomed for node in retirement.nodes}

    def _out_of_reach(self, sight: Sight) -> set[str]:
        """The nodes of pools that have not opted in, and any that have no claim to delete."""
        reasons = {name: sight.why_not_retire_in(name) for name in sight.pools}
        for name, why in reasons.items():
            self._journal.state(f"pool {name}", why and f"Retires nothing in {name}, as {why}.")
        scenario = sight.snapshot.scenario
        closed = {pool.name for pool in scenario.node_pools if reasons[real_name(pool)]}
        return {n.name for n in scenario.nodes if n.pool in closed or n.name not in sight.claim_of}

    def _begin(self, actor: Actor, retirement: Retirement, sight: Sight) -> None:
        olds = [sight.claim_of[node] for node in retirement.nodes]
        if retirement.replacement is None:
            self._delete(actor, olds, sight, is_new_move=True)
            return
        if why := sight.why_not_retire_in(retirement.replacement.pool):
            raise HeldBack(why)
        manifest = our_claim(retirement.replacement, sight.snapshot, "replacement")
        metadata, uids = manifest["metadata"], " ".join(old.metadata.uid for old in olds)
        digest = hashlib.sha256(f"{metadata['name']} {uids}".encode()).hexdigest()[:10]
        metadata["name"] = f"{retirement.replacement.pool}-{digest}"
        metadata["annotations"][REPLACES_KEY] = uids
        actor.begin(sight.moment, moves=1, with_claim=True)
        actor.create(manifest)

    def _finish(self, actor: Actor, new: Claim, sight: Sight) -> bool:
        """False if it goes on waiting."""
        olds = _replaced_by(new, sight)
        names = ", ".join(old.node for old in olds)
        why = self._why_not(new, olds, sight) if olds else None
        if why and _seconds_ready(new) < GIVE_UP_AFTER:
            self._journal.state("waiting", f"{new.name} is ready, but {names} must stay: {why}.")
            return False
        # A replacement that is not needed stays, since pods may be on it. If none are, Karpenter
        # removes it as it does any empty node, within the pool's budget.
        line = f"drain {names}", f"Its replacement, {new.name}, is ready.", "finished"
        if why:
            line = f"give up replacing {names}", f"It must stay: {why}.", "abandoned"
        elif not olds:
            line = f"finish the move to {new.name}", "What it replaces has gone.", "finished"
        with self._journal.doing("replacement", *line):
            if olds and not why:
                self._delete(actor, olds, sight, is_new_move=False)
            actor.end_replacement(new)
            return True
        return False

    def _why_not(self, new: Claim, olds: list[Claim], sight: Sight) -> str | None:
        node = next((n for n in sight.snapshot.scenario.nodes if n.name == new.node), None)
        if node is None or node.cordoned or node.ready_in or node.leaving:
            return "the new node takes no pods"
        for old in olds:
            if why := sight.why_not_retire_in(old.metadata.labels.get(POOL_KEY, "")):
                return why
        snapshot = sight.adjusted(held=sight.under_spent_budgets())
        if not {old.node for old in olds} <= {node.name for node in snapshot.scenario.nodes}:
            return "its node has gone"
        return blocker(snapshot, tuple(old.node for old in olds))

    def _delete(self, actor: Actor, olds: list[Claim], sight: Sight, is_new_move: bool) -> None:
        for old in olds:
            actor.check_pods(sight.moment, old.node)
        self._check_budgets(sight)
        actor.begin(sight.moment, moves=int(is_new_move))
        for old in olds:
            actor.delete(old)
            self._journal.deleted.add(old.metadata.uid)

    def _check_budgets(self, sight: Sight) -> None:
        """Karpenter spends them too."""
        for name, claim in self._cache.claims().items():
            was_there = name in sight.claims and not sight.claims[name].deleting
            if was_there and claim.deleting and claim.metadata.uid not in self._journal.deleted:
                raise HeldBack(f"Karpenter has just begun to remove {claim.node}")


def _is_open(claim: Claim) -> bool:
    return bool(claim.replaces) and not claim.deleting


def _replaced_by(new: Claim, sight: Sight) -> list[Claim]:
    """Those that are not yet being deleted."""
    uids = new.replaces
    return [old for old in sight.claims.values() if old.metadata.uid in uids and not old.deleting]


def _seconds_ready(claim: Claim) -> float:
    condition = claim.status.has("Initialized")
    since = (condition and condition.last_transition_time) or claim.metadata.creation_timestamp
    return (datetime.now(UTC) - since).total_seconds()
