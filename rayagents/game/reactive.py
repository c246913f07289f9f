"""Whole games of a policy that reacts every round, in compiled code.

Each round does what the arm server does with one-round plans, with the same kernels.
"""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from rayagents.game import collisions
from rayagents.game.ledger import (
    STAGES,
    Ledger,
    book,
    choose_account,
    credit,
    declare,
    open_ledger,
)
from rayagents.game.rewards import draw, reward_streams, streams
from rayagents.jit import compiled_for, entry
from rayagents.settings.instance import Instance

INDICES_PER_CALL = 1 << 22
"""Arms that agents may look at before we return to Python, for progress and Ctrl-C."""


class ReactiveGame:
    def __init__(
        self,
        instance: Instance,
        run: int,
        step: Any,
        state: tuple[NDArray[Any], NDArray[Any]],
        senses_draws: bool,
    ):
        players = instance.players
        self.ledger = open_ledger(instance.arm_means(run), players, instance.horizon)
        self.ledger.views["phase"] = 0
        self.pulls = np.zeros(players, np.int64)
        self.stepping = np.full(1, -1)
        """The seat whose step is running, or whose pull cannot be played; else -1."""
        self._rounds_per_call = max(1, INDICES_PER_CALL // (players * instance.arms))
        self._step, self.state = step, state
        self._arguments = (
            *state,
            streams([instance.stream_seed(run, "choices", seat) for seat in range(players)]),
            reward_streams(instance, run),
            int(instance.rewards.family),
            instance.rewards.parameter,
            senses_draws,
            self.ledger,
            np.zeros(instance.arms, collisions.ARM),
            self.pulls,
            self.stepping,
        )
        # Taking the step by its signature, not its identity, lets this loop be cached on disk.
        step_type = numba.types.FunctionType(step.nopython_signatures[0])
        types = (numba.int64, step_type, *map(numba.typeof, self._arguments))
        self._play = compiled_for(_play, types)

    @property
    def round(self) -> int:
        return int(self.ledger.clock["round"][0])

    def play_on(self, rounds: int) -> None:
        """Play up to so many more rounds."""
        self._play(min(rounds, self._rounds_per_call), self._step, *self._arguments)


@entry
def _play(
    rounds: int,
    step: Any,
    selves: NDArray[Any],
    memories: NDArray[Any],
    choice_streams: Any,
    reward_streams: Any,
    family: int,
    parameter: float,
    senses_draws: bool,
    ledger: Ledger,
    arms: NDArray[Any],
    pulls: NDArray[np.int64],
    stepping: NDArray[np.int64],
) -> None:
    clock = ledger.clock[0]
    for _ in range(min(rounds, clock.horizon - clock.round)):
        senders = 0
        for seat in range(len(selves)):
            me = selves[seat]
            stepping[0] = seat
            pulls[seat] = step(me, memories[seat], choice_streams.getitem_unchecked(seat))
            if not (0 <= pulls[seat] < len(arms) and 0 <= me.stage < STAGES):
                return
            collisions.pull(arms[pulls[seat]], 1)
            declare(ledger, seat, me.stage, 0, me.rank, me.counted)
            senders += me.sending
        stepping[0] = -1
        choose_account(ledger)

        for seat in range(len(selves)):
            me, arm = selves[seat], pulls[seat]
            me.round, me.arm, me.reward = clock.round + 1, arm, 0.0
            me.collided = collisions.collided(arms[arm], 1) != 0
            credit(ledger, seat, arm, 0 if me.collided else 1)
            if senses_draws or not me.collided:
                rng = reward_streams.getitem_unchecked(seat)
                me.reward = draw(rng, family, parameter, ledger.means[arm], 1)
        for arm in pulls:
            collisions.clear(arms[arm])
        book(ledger, 1, senders)
