"""Games of a policy, played whole in compiled code."""

import time
from functools import partial

import numpy as np

from rayagents.agents.compiler import CompiledStep
from rayagents.agents.policies import one_round_plan
from rayagents.agents.runner import Fault
from rayagents.engine.cell import Cell
from rayagents.engine.playing import Observer, Played, Playing, Progress, breach
from rayagents.game.ledger import close_ledger
from rayagents.game.reactive import NOBODY, PolicyRecords, ReactiveGame
from rayagents.toolkit.story import Message, listening


def compiled_step(cell: Cell, run: int, observer: Observer | None) -> CompiledStep | None:
    cell.protocol.imports.provide()
    try:
        return cell.protocol.runner.compiled(cell.protocol.version, traced=bool(observer))
    except Fault as fault:
        raise breach(cell, run, 0, 0, *fault.args) from None


def reactive_game(cell: Cell, run: int, step: CompiledStep) -> ReactiveGame:
    protocol, instance = cell.protocol, cell.instance
    selves, per_arm = step.state.fresh(
        instance.players, protocol.options, **protocol.told(instance)
    )
    metrics = np.full((instance.players, len(step.metric_names)), np.nan)
    records = PolicyRecords(selves, per_arm, metrics, step.just_recorded)
    return ReactiveGame(instance, run, step.function, records, protocol.traits.senses_draws)


def play_compiled(
    cell: Cell, run: int, step: CompiledStep, finished: int, observer: Observer | None
) -> Playing:
    game, instance = reactive_game(cell, run, step), cell.instance
    started, window = time.perf_counter(), observer.window if observer else range(0)
    selves, per_arm, metrics, _ = game.records

    def hear(remark: str | Message) -> None:
        if observer:
            observer.hear(game.round, game.stepping, remark)

    while (now := game.round) < instance.horizon:
        end = now + 1 if now in window else window.start if now < window.start else instance.horizon
        try:
            with listening(hear):
                step.run(partial(game.play_on, end - now), lambda: (game.round, game.stepping))
            if (agent := game.stepping) != NOBODY:
                step.check(game.pulls[agent], instance.arms, selves["stage"][agent])
        except Fault as fault:
            raise breach(cell, run, game.stepping, game.round, *fault.args) from None
        if observer and now in window:
            observer.see(now, dict(enumerate(map(one_round_plan, selves, game.pulls))))
        yield Progress(finished + game.round / instance.horizon, game.round)

    recorded = [
        {name: value for name, value in zip(step.metric_names, row, strict=True) if value == value}
        for row in metrics.tolist()
    ]
    outcome = close_ledger(game.ledger, cell.protocol.traits.commits)
    seconds = time.perf_counter() - started
    return Played([outcome._replace(metrics=recorded, seconds=seconds)], per_arm.nbytes)
