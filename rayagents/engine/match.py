"""Playing games in this process."""

from collections.abc import Sequence

from rayagents.engine.cell import Cell
from rayagents.engine.compiled import compiled_step, play_compiled
from rayagents.engine.planned import LocalAgents, play_together
from rayagents.engine.playing import Observer, Played, Playing


def play_here(
    cell: Cell, runs: Sequence[int], lockstep: bool = False, observer: Observer | None = None
) -> Playing:
    """Play games one after another, wholly in this process, in the quickest way that there is."""
    outcomes, game_bytes = [], 0
    apart = lockstep and not cell.protocol.traits.centralised
    for finished, run in enumerate(runs):
        if not apart and (step := compiled_step(cell, run, observer)):
            played = yield from play_compiled(cell, run, step, finished, observer)
        else:
            agents = LocalAgents.of(cell, [run], lockstep)
            played = yield from play_together(cell, [run], agents, finished, observer)
        outcomes += played.outcomes
        game_bytes = max(game_bytes, played.game_bytes)
    return Played(outcomes, game_bytes)


def finish(playing: Playing) -> Played:
    """Play to the end, with no interest in progress."""
    try:
        while True:
            next(playing)
    except StopIteration as end:
        return end.value
