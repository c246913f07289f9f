"""What both ways of playing a game share: its ledger, its eras, and how it ended."""

import numpy as np

from rayagents.game.arrivals import Change, changes
from rayagents.game.instances import arm_means, stream_seed
from rayagents.game.ledger import NOTHING_SAID, close_era, open_ledger
from rayagents.game.outcome import Outcome, Status
from rayagents.game.rules import is_optimal, rules_of, set_presence
from rayagents.game.streams import Streams
from rayagents.settings.table import Instance


class Game:
    def __init__(self, instance: Instance, run: int, senses_draws: bool):
        self._means = arm_means(instance, run)
        self.ledger = open_ledger(rules_of(instance, self._means, senses_draws))
        seeds = [stream_seed(instance, run, "rewards", agent) for agent in range(instance.players)]
        self._rewards = Streams(seeds)
        self.era_end = 0
        self._changes = changes(instance, run)[::-1]
        self._agent_regrets = np.zeros(instance.players)
        self._ending: tuple[Status, int | None] = Status.UNCOMMITTED, None
        self._arms = np.full(instance.players, -1)

    def begin_era(self) -> Change:
        """To be called at `era_end`, if that is before the horizon."""
        ledger, change = self.ledger, self._changes.pop()
        if change.round:
            self._end_era()
            ledger.views[change.leaving] = NOTHING_SAID
        self.era_end = self._changes[-1].round if self._changes else ledger.rules.horizon
        present = set_presence(ledger.rules, change.leaving, change.entering)
        ledger.clock["era_end"], ledger.clock["present"] = self.era_end, present
        return change

    def _end_era(self) -> None:
        """A game is judged by the last era in which anyone was present."""
        ledger = self.ledger
        close_era(ledger, self._agent_regrets)
        present = ledger.rules.agents["present"].nonzero()[0].tolist()
        views = ledger.views[["first_rank", "miscount", "committed_arm", "commit_round"]].tolist()
        # A commitment counts only if it had begun.
        arms = {n: views[n][2] if views[n][3] < self.era_end else -1 for n in present}
        self._arms[present] = list(arms.values())
        if present:
            ranks = [(views[n][0], views[n][1]) for n in present if views[n][0] >= 0]
            commit_round = None if -1 in arms.values() else max(views[n][3] for n in present)
            self._ending = self._status(ranks, arms), commit_round

    def _status(self, ranks: list[tuple[int, int]], arms: dict[int, int]) -> Status:
        if len(dict(ranks)) < len(ranks) or any(miscount for _, miscount in ranks):
            return Status.INIT_FAILED
        if -1 in arms.values():
            return Status.UNCOMMITTED
        return Status.COMMITTED if is_optimal(self.ledger.rules, arms) else Status.WRONG_ARMS

    def outcome(self, commits: bool) -> Outcome:
        """At the horizon. `commits` says whether the protocol means to."""
        self._end_era()
        ledger, (status, commit_round) = self.ledger, self._ending
        clock = ledger.clock[0]
        return Outcome(
            status=Status.NEVER_COMMITS if status == Status.UNCOMMITTED and not commits else status,
            commit_round=commit_round,
            stage_rounds=ledger.stages["rounds"],
            stage_regret=ledger.stages["regret"],
            stage_collisions=ledger.stages["collisions"],
            bits=int(clock["bits"]),
            phases=ledger.phases[: clock["phases"]],
            agent_arms=self._arms,
            agent_regret=self._agent_regrets,
            curve_rounds=ledger.curve_rounds,
            curve_regret=ledger.curve_regret,
            means=self._means.ravel(),
        )
