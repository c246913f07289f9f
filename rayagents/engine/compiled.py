"""Games of a policy, played whole in compiled code."""

import time
from functools import partial

from rayagents.agents.compiler import CompiledStep
from rayagents.agents.policies import one_round_plan
from rayagents.agents.runner import Fault
from rayagents.engine.cell import Cell
from rayagents.engine.playing import Observer, Played, Playing, Progress, breach
from rayagents.game.reactive import NOBODY, ReactiveGame
from rayagents.toolkit.story import Message, listening


def compiled_step(cell: Cell, run: int, observer: Observer | None) -> CompiledStep | None:
    cell.protocol.imports.provide()
    try:
        return cell.protocol.runner.compiled(cell.protocol.version, traced=bool(observer))
    except Fault as fault:
        raise breach(cell, run, 0, 0, *fault.args) from None


def reactive_game(cell: Cell, run: int, step: CompiledStep) -> ReactiveGame:
    protocol, instance = cell.protocol, cell.instance
    return ReactiveGame(
        instance,
        run,
        senses_draws=protocol.traits.senses_draws,
        step=step.function,
        fresh=lambda entry: step.state.fresh(protocol.options, **protocol.told(instance, entry)),
        just_recorded=step.just_recorded,
    )


def play_compiled(
    cell: Cell, run: int, step: CompiledStep, finished: int, observer: Observer | None
) -> Playing:
    game, instance = reactive_game(cell, run, step), cell.instance
    started, window = time.perf_counter(), observer.window if observer else range(0)

    def stepping_agent() -> int:
        return int(game.team.agents[game.stepping])

    def hear(remark: str | Message) -> None:
        if observer:
            observer.hear(game.round, stepping_agent(), remark)

    while (now := game.round) < instance.horizon:
        end = now + 1 if now in window else window.start if now < window.start else instance.horizon
        try:
            with listening(hear):
                step.run(partial(game.play_on, end), lambda: (game.round, game.stepping))
            agents, selves, _, pulls = game.team
            if (row := game.stepping) != NOBODY:
                step.check(pulls[row], instance.arms, selves["stage"][row])
        except Fault as fault:
            raise breach(cell, run, stepping_agent(), game.round, *fault.args) from None
        if observer and now in window:
            plans = map(one_round_plan, selves, pulls, strict=True)
            observer.see(now, dict(zip(agents.tolist(), plans, strict=True)))
        yield Progress(finished + game.round / instance.horizon, game.round)

    recorded = [
        {name: value for name, value in zip(step.metric_names, row, strict=True) if value == value}
        for row in game.metrics.tolist()
    ]
    outcome, seconds = game.outcome(cell.protocol.traits.commits), time.perf_counter() - started
    return Played([outcome._replace(metrics=recorded, seconds=seconds)], game.team.per_arm.nbytes)
