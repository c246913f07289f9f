"""Whole games of a policy that reacts every round, in compiled code.

Each round does what the arm server does with one-round plans, by the same rules and ledger.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from rayagents.game.ledger import STAGES, Ledger, book, choose_account, credit, declare, open_ledger
from rayagents.game.rewards import streams
from rayagents.game.rules import OCCUPANCY, clear, collided, pull, reward_sum, rules_of
from rayagents.jit import entry, inlined, kernel
from rayagents.plan import Floats, Ints
from rayagents.settings.table import Instance

INDICES_PER_CALL = 1 << 22
"""Arms that agents may look at before we return to Python, for progress and Ctrl-C."""
NOBODY = -1


class PolicyRecords(NamedTuple):
    """The state of a policy's agents, a row each."""

    selves: NDArray[Any]
    per_arm: NDArray[Any]
    metrics: Floats
    just_recorded: Floats
    """Where a step leaves what it records, to be moved to its agent's row. NaN is nothing."""


class _Round(NamedTuple):
    pulls: Ints
    stepping: Ints
    """The agent whose step is running, or whose pull cannot be played."""
    occupancy: NDArray[Any]
    draws: Floats
    """By arm; NaN until someone sees it."""


class ReactiveGame:
    def __init__(
        self, instance: Instance, run: int, step: Any, records: PolicyRecords, senses_draws: bool
    ):
        self.ledger = open_ledger(rules_of(instance, run, senses_draws))
        self.ledger.views["phase"] = 0
        self.records = records
        self._round = _Round(
            pulls=np.zeros(instance.players, np.int64),
            stepping=np.full(1, NOBODY),
            occupancy=np.zeros(instance.arms, OCCUPANCY),
            draws=np.full(instance.arms, np.nan),
        )
        self.pulls = self._round.pulls
        self._rounds_per_call = max(1, INDICES_PER_CALL // (instance.players * instance.arms))
        choices, rewards = streams(instance, run, "choices"), streams(instance, run, "rewards")
        self._arguments = step, records, choices, rewards, self.ledger, self._round
        # Taking the step by its signature, not its identity, lets the loop be cached on disk.
        step_type = numba.types.FunctionType(step.nopython_signatures[0])
        types = (numba.int64, step_type, *map(numba.typeof, self._arguments[1:]))
        centralised = step_type.signature.return_type == numba.void
        self._play = (_play_centrally if centralised else _play).compile(types)

    @property
    def round(self) -> int:
        return int(self.ledger.clock["round"][0])

    @property
    def stepping(self) -> int:
        return int(self._round.stepping[0])

    def play_on(self, rounds: int) -> None:
        """Play up to so many more rounds. It stops short at a pull that cannot be played."""
        left = self.ledger.rules.horizon - self.round
        self._play(min(rounds, left, self._rounds_per_call), *self._arguments)


@partial(entry, nogil=True)  # so that a step that never returns can be watched
def _play(
    rounds: int,
    step: Any,
    records: PolicyRecords,
    choices: Any,
    rewards: Any,
    ledger: Ledger,
    now: _Round,
) -> None:
    selves, per_arm, pulls = records.selves, records.per_arm, now.pulls
    for _ in range(rounds):
        for agent in range(len(selves)):
            now.stepping[0] = agent
            pulls[agent] = step(selves[agent], per_arm[agent], choices.getitem_unchecked(agent))
            _keep_metrics(records, agent)
            if not _is_playable(records, now, agent):
                return
        _resolve_round(selves, rewards, ledger, now)


@partial(entry, nogil=True)
def _play_centrally(
    rounds: int,
    step: Any,
    records: PolicyRecords,
    choices: Any,
    rewards: Any,
    ledger: Ledger,
    now: _Round,
) -> None:
    """The one mind has the memory, the random stream and the metrics of agent 0."""
    selves = records.selves
    for _ in range(rounds):
        now.stepping[0] = 0
        step(selves, records.per_arm[0], choices.getitem_unchecked(0))
        _keep_metrics(records, 0)
        for agent in range(len(selves)):
            now.stepping[0], now.pulls[agent] = agent, selves[agent].arm
            if not _is_playable(records, now, agent):
                return
        _resolve_round(selves, rewards, ledger, now)


@kernel
def _keep_metrics(records: PolicyRecords, agent: int) -> None:
    for metric in range(len(records.just_recorded)):
        if not math.isnan(records.just_recorded[metric]):
            records.metrics[agent, metric] = records.just_recorded[metric]
            records.just_recorded[metric] = math.nan


@kernel
def _is_playable(records: PolicyRecords, now: _Round, agent: int) -> bool:
    return 0 <= now.pulls[agent] < len(now.occupancy) and 0 <= records.selves[agent].stage < STAGES


@inlined
def _resolve_round(selves: NDArray[Any], rewards: Any, ledger: Ledger, now: _Round) -> None:
    now.stepping[0], senders = NOBODY, 0
    for agent in range(len(selves)):
        me = selves[agent]
        pull(now.occupancy[now.pulls[agent]], 1)
        declare(ledger, agent, me.stage, 0, me.rank, me.counted)
        senders += me.sending
    choose_account(ledger)

    for agent in range(len(selves)):
        me, arm = selves[agent], now.pulls[agent]
        me.round, me.arm, me.reward = ledger.clock[0].round + 1, arm, 0.0
        me.collided = collided(now.occupancy[arm], 1) != 0
        credit(ledger, agent, arm, 0 if me.collided else 1)
        if ledger.rules.senses_draws or not me.collided:
            if math.isnan(now.draws[arm]):
                now.draws[arm] = reward_sum(ledger.rules, rewards.getitem_unchecked(agent), arm, 1)
            me.reward = now.draws[arm]
    for arm in now.pulls:
        clear(now.occupancy[arm])
        now.draws[arm] = math.nan
    book(ledger, 1, senders)
