"""`rayagents trace`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rayagents.catalogue.lookup import find_protocol, handed_over
from rayagents.common.files import read_path
from rayagents.common.matplotlib_settings import our_settings
from rayagents.common.numbers import whole_number
from rayagents.common.terminal import say
from rayagents.engine.cell import Cell
from rayagents.errors import BadInput, Failure
from rayagents.game.instances import arm_means
from rayagents.game.outcome import Outcome
from rayagents.results.history import locate_protocol
from rayagents.results.rows import rows
from rayagents.results.schema import PROVENANCE
from rayagents.results.selection import find_game
from rayagents.settings.reading import read_settings
from rayagents.settings.specs import several
from rayagents.settings.table import GAME_SETTINGS, ONE_GAME
from rayagents.sweeps.grid import only_cell

MAX_ROUNDS = 10_000
MAX_MESSAGES = 12
FORMATS = (".png", ".pdf", ".svg")


def run_trace(
    stored: Sequence[Any],
    run: Any,
    rounds: Any,
    figure: Any,
    in_full: bool,
    options: Mapping[str, Any],
) -> dict[str, Any]:
    """What `rayagents trace` and `rayagents.trace` both do. Returns the game's row."""
    given = [name for name, value in options.items() if value is not None and name != "protocol"]
    if not stored:
        cell, row = only_cell(read_settings(options, ONE_GAME)), None
        number = whole_number(0 if run is None else run, "--run", least=0)
    elif len(stored) != 2 or run is not None or given:
        raise BadInput("Give either a folder and a game_id, or the options of a game.")
    else:
        cell, row = _stored_game(
            read_path(stored[0], "DIR"), str(stored[1]), options.get("protocol")
        )
        number = row["run"]
    return _trace(cell, number, row, rounds, read_path(figure, "--figure", "file"), in_full)


def _stored_game(folder: Path, game_id: str, protocol: Any) -> tuple[Cell, dict[str, Any]]:
    """`protocol`, if given, says where the protocol's code is now."""
    row = find_game(folder, game_id)
    played_by = row["protocol"], row["protocol_version"]
    spec = protocol or handed_over(*played_by) or locate_protocol(folder, *played_by)
    settings = read_settings({name: row[name] for name in GAME_SETTINGS} | {"protocol": spec})
    try:
        found = tuple(map(find_protocol, settings.protocol))
    except BadInput as error:
        raise BadInput(f"{error} Say where {row['protocol']} is, with --protocol.") from None
    cell = only_cell(replace(settings, protocol=found))
    if cell.protocol.version != row["protocol_version"]:
        _require_same_row(cell, row)
    return cell, row


def _require_same_row(cell: Cell, stored: Mapping[str, Any]) -> None:
    """Other code may tell a stored game's story only if it plays that very game."""
    from rayagents.engine.match import finish, play_here

    (outcome,) = finish(play_here(cell, [stored["run"]])).outcomes
    if differing := _differing(_row(cell, stored["run"], outcome), stored):
        raise BadInput(
            f"That game is of {stored['protocol']} at version {stored['protocol_version']}, "
            f"and the code here, {cell.protocol} at version {cell.protocol.version}, gives another "
            f"{differing[0]}. Trace it with the older code, or sweep again to play the new."
        )


def _row(cell: Cell, run: int, outcome: Outcome) -> dict[str, Any]:
    return rows(cell, [run], [outcome], "local", None).to_pylist()[0]


def _differing(row: Mapping[str, Any], stored: Mapping[str, Any]) -> list[str]:
    ignored = [*PROVENANCE, "game_id", "protocol", "protocol_version"]
    if not stored["metrics"]:  # the code may have come to record some since
        ignored.append("metrics")
    return [name for name in row if name not in ignored and row[name] != stored[name]]


def _trace(
    cell: Cell,
    run: int,
    stored: Mapping[str, Any] | None,
    rounds: Any,
    figure: Path,
    in_full: bool,
) -> dict[str, Any]:
    shown = _read_rounds(rounds, cell.instance.horizon) if rounds else None
    if figure.suffix.lower() not in FORMATS or not figure.parent.is_dir():
        raise BadInput(f"--figure must be a {', '.join(FORMATS)} file in a folder that exists.")
    from rayagents.output.trace import narration
    from rayagents.output.trace.replay import Replay, Turn

    title, plans_ahead = f"{cell}, run {run}", cell.protocol.runner.plans_ahead
    say("\n".join([title, *narration.opening(arm_means(cell.instance, run)), ""]))
    narrator = narration.Narrator(cell.instance.players, in_full, tell_plans=plans_ahead)

    def tell(turn: Turn) -> None:
        for line in narrator.tell(turn):
            say(line)

    outcome, timeline = Replay(cell, run, shown, None if in_full else MAX_MESSAGES).play(tell)
    if not plans_ahead:
        say("\n".join(narration.stages(timeline)))
    row = _row(cell, run, outcome)
    say("\n".join(["", *narration.ending(row)]))
    if stored:
        if differing := _differing(row, stored):
            raise Failure(f"The replay differs from the stored game in {', '.join(differing)}.")
        say(f"This agrees with the stored game {stored['game_id']} in every result.")
    with our_settings():
        from rayagents.output.trace.timeline import save_timeline

        save_timeline(timeline, title, figure)
    say(f"Timeline of rounds {timeline.first}:{timeline.first + len(timeline.pulls)}: {figure}")
    return row


def _read_rounds(rounds: Any, horizon: int) -> range:
    ends = (rounds.start, rounds.stop) if isinstance(rounds, range) else rounds
    text = ":".join(map(str, several(ends)))
    if not (match := re.fullmatch(r"([^:]*?)(?::|\.\.|-)([^:]+)", text.strip())):
        raise BadInput(f"--rounds must look like 100:200, not {text!r}.")
    first = whole_number(match[1] or 0, "The start of --rounds", least=0, most=horizon - 1)
    rounds = range(first, min(horizon, whole_number(match[2], "The end of --rounds", first + 1)))
    if len(rounds) > MAX_ROUNDS:
        raise BadInput(f"A timeline shows at most {MAX_ROUNDS:,} rounds, not {len(rounds):,}.")
    return rounds
