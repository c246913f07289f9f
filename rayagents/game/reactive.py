"""Whole games of a policy that reacts every round, in compiled code.

Each round does what the arm server does with one-round plans, by the same rules and ledger.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from rayagents.game.game import Game
from rayagents.game.instances import choice_seed
from rayagents.game.ledger import (
    STAGE_COUNT,
    Ledger,
    book,
    choose_account,
    credit,
    declare,
    declare_commitment,
    next_stop,
)
from rayagents.game.rules import OCCUPANCY, clear, collided, pull, reward_sum
from rayagents.game.streams import Streams
from rayagents.jit import compile_for, entry, kernel
from rayagents.jit.numba_private import NO_REFERENCE_COUNTING, stream_at
from rayagents.plan import Floats, Ints, Stage
from rayagents.settings.table import Instance

INDICES_PER_CALL = 1 << 22
"""Arms that agents may look at before we return to Python, for progress and Ctrl-C."""
NOBODY = -1
NO_DRAW = np.array([(-1, 0)], np.dtype([("round", np.int64), ("reward", np.float64)], align=True))

Fresh = Callable[[int], tuple[NDArray[Any], NDArray[Any]]]
"""Makes the records of an agent that enters at a round, each as a row."""


class Team(NamedTuple):
    """The agents that are present, a row each."""

    agents: Ints
    selves: NDArray[Any]
    per_arm: NDArray[Any]
    pulls: Ints


class _Scratch(NamedTuple):
    stepping: Ints
    """The row whose step is running, or whose pull cannot be played."""
    occupancy: NDArray[Any]
    draws: NDArray[Any]
    """By arm, the last that was seen in a collision."""
    metrics: Floats
    """By agent."""
    just_recorded: Floats
    """Where a step leaves what it records. NaN is nothing."""


_loops: dict[Any, Any] = {}
"""By the signature of a step."""


class ReactiveGame(Game):
    def __init__(
        self,
        instance: Instance,
        run: int,
        senses_draws: bool,
        step: Any,
        fresh: Fresh,
        just_recorded: Floats,
    ):
        super().__init__(instance, run, senses_draws)
        self._instance, self._run, self._step, self._fresh = instance, run, step, fresh
        self.metrics = np.full((instance.players, len(just_recorded)), np.nan)
        occupancy, draws = np.zeros(instance.arms, OCCUPANCY), NO_DRAW.repeat(instance.arms)
        self._scratch = _Scratch(np.full(1, NOBODY), occupancy, draws, self.metrics, just_recorded)
        self._choices = Streams([choice_seed(instance, run, n, 0) for n in range(instance.players)])
        self._streams = self._choices.addresses, self._rewards.addresses
        self._rounds_per_call = max(1, INDICES_PER_CALL // (instance.players * instance.arms))

        (signature,) = step.nopython_signatures
        selves, per_arm = fresh(0)
        self._one_mind = signature.return_type == numba.void
        nobody = np.zeros(0, np.int64)
        self.team = Team(nobody, selves[:0], per_arm if self._one_mind else per_arm[:0], nobody)
        self._change_agents()
        if signature not in _loops:
            # Taking the step by its signature, not its identity, lets the loop be cached on disk.
            types = numba.int64, numba.int64, numba.types.FunctionType(signature)
            others = map(numba.typeof, (self.team, *self._streams, self.ledger, self._scratch))
            loop = _play_centrally if self._one_mind else _play
            _loops[signature] = compile_for(loop, (*types, *others))
        self._play = _loops[signature]

    @property
    def round(self) -> int:
        return int(self.ledger.clock["round"][0])

    @property
    def stepping(self) -> int:
        return int(self._scratch.stepping[0])

    def play_on(self, until: int) -> None:
        """Play some of the rounds before one. It stops short at a pull that cannot be played."""
        if self.round == self.era_end:
            self._change_agents()
        arguments = self._step, self.team, *self._streams, self.ledger, self._scratch
        self._play(min(until, self.era_end), self._rounds_per_call, *arguments)

    def _change_agents(self) -> None:
        (now, leaving, entering), team = self.begin_era(), self.team
        staying = np.array([agent not in leaving for agent in team.agents.tolist()], bool)
        agents = np.concatenate((team.agents[staying], np.array(entering, np.int64)))
        order = agents.argsort()
        selves, per_arm = (rows.repeat(len(entering), 0) for rows in self._fresh(now))
        selves = np.concatenate((team.selves[staying], selves), dtype=selves.dtype)[order]
        if self._one_mind:
            per_arm = team.per_arm
        else:
            per_arm = np.concatenate((team.per_arm[staying], per_arm), dtype=per_arm.dtype)[order]
        self.team = Team(agents[order], selves, per_arm, np.zeros(len(agents), np.int64))
        self.ledger.views["phase"][entering] = 0
        for agent in entering if now and not self._one_mind else ():
            self._choices.renew(agent, choice_seed(self._instance, self._run, agent, now))


def _loop(function: Any) -> Any:
    """It lets go of the GIL, so that a step that never returns can be watched."""
    return entry(function, None, nogil=True, **NO_REFERENCE_COUNTING)


@_loop
def _play(
    until: int,
    steps: int,
    step: Any,
    team: Team,
    choices: Ints,
    rewards: Ints,
    ledger: Ledger,
    scratch: _Scratch,
) -> None:
    clock = ledger.clock[0]
    while steps and clock.round < until:
        steps, anyone_chose = steps - 1, False
        for row in range(len(team.agents)):
            me, agent = team.selves[row], team.agents[row]
            if me.for_good:
                team.pulls[row] = me.arm
                continue
            scratch.stepping[0], anyone_chose = row, True
            team.pulls[row] = step(me, team.per_arm[row], stream_at(choices[agent]))
            _keep_metrics(scratch, agent)
            if not _is_playable(team, scratch, row):
                return
        rounds = 1 if anyone_chose else min(until, next_stop(ledger)) - clock.round
        _resolve_rounds(team, rewards, ledger, scratch, rounds)


@_loop
def _play_centrally(
    until: int,
    steps: int,
    step: Any,
    team: Team,
    choices: Ints,
    rewards: Ints,
    ledger: Ledger,
    scratch: _Scratch,
) -> None:
    """The one mind has the random stream and the metrics of agent 0."""
    clock = ledger.clock[0]
    while steps and clock.round < until:
        steps -= 1
        if not len(team.agents):
            _resolve_rounds(
                team, rewards, ledger, scratch, min(until, next_stop(ledger)) - clock.round
            )
            continue
        scratch.stepping[0] = 0
        step(team.selves, team.per_arm[0], stream_at(choices[0]))
        _keep_metrics(scratch, 0)
        for row in range(len(team.agents)):
            scratch.stepping[0], team.pulls[row] = row, team.selves[row].arm
            if not _is_playable(team, scratch, row):
                return
        _resolve_rounds(team, rewards, ledger, scratch, 1)


@kernel
def _keep_metrics(scratch: _Scratch, agent: int) -> None:
    for metric in range(len(scratch.just_recorded)):
        if not math.isnan(scratch.just_recorded[metric]):
            scratch.metrics[agent, metric] = scratch.just_recorded[metric]
            scratch.just_recorded[metric] = math.nan


@kernel
def _is_playable(team: Team, scratch: _Scratch, row: int) -> bool:
    return (
        0 <= team.pulls[row] < len(scratch.occupancy) and 0 <= team.selves[row].stage < STAGE_COUNT
    )


@kernel
def _resolve_rounds(
    team: Team, rewards: Ints, ledger: Ledger, scratch: _Scratch, rounds: int
) -> None:
    """More than one only if all have committed, and so hear nothing."""
    rules, occupancy, draws = ledger.rules, scratch.occupancy, scratch.draws
    scratch.stepping[0], senders, now = NOBODY, 0, ledger.clock[0].round
    for row in range(len(team.agents)):
        me, agent, arm = team.selves[row], team.agents[row], team.pulls[row]
        pull(occupancy[arm], 1)
        if me.for_good:
            me.stage, me.sending = Stage.EXPLOIT.value, False
        declare(ledger, agent, me.stage, 0, me.rank, me.counted)
        if me.for_good:
            declare_commitment(ledger, agent, arm, 0)
        senders += me.sending
    choose_account(ledger)

    for row in range(len(team.agents)):
        me, agent, arm = team.selves[row], team.agents[row], team.pulls[row]
        hit = collided(occupancy[arm], 1) != 0
        credit(ledger, agent, arm, 0 if hit else rounds)
        me.round, me.arm, me.reward = me.round + rounds, arm, 0.0
        me.collided = hit and rules.senses_collisions
        if (rules.senses_draws or not hit) and not me.for_good:
            if hit and len(rules.pairs) == 1 and draws[arm].round == now:
                me.reward = draws[arm].reward
            else:
                me.reward = reward_sum(rules, stream_at(rewards[agent]), agent, arm, 1)
                if hit:
                    draws[arm].round, draws[arm].reward = now, me.reward
    for arm in team.pulls:
        clear(occupancy[arm])
    book(ledger, rounds, senders)
