"""`rayagents trace`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rayagents.common.numbers import whole_number
from rayagents.common.resources import available_memory
from rayagents.common.terminal import say
from rayagents.engine.cell import Cell
from rayagents.errors import BadInput, Failure
from rayagents.results.history import locate_protocol
from rayagents.results.schema import PROVENANCE, SETTINGS, rows
from rayagents.results.selection import find_game
from rayagents.settings.table import read_settings
from rayagents.sweeps.grid import only_cell

MAX_ROUNDS = 10_000
MAX_MESSAGES = 12
FORMATS = (".png", ".pdf", ".svg")


def stored_game(folder: Path, game_id: str, protocol: Any) -> tuple[Cell, dict[str, Any]]:
    """`protocol`, if given, says where the protocol's code is now."""
    row = find_game(folder, game_id)
    options = {name: row[name] for name in SETTINGS if name != "protocol_version"}
    spec = protocol or locate_protocol(folder, row["protocol"], row["protocol_version"])
    try:
        settings = read_settings(options | {"protocol": spec})
    except BadInput as error:
        raise BadInput(f"{error} Say where {row['protocol']} is, with --protocol.") from None
    cell = only_cell(settings, available_memory())
    if cell.game_ids([row["run"]]) != [row["game_id"]]:
        raise BadInput(
            f"That game was played by {row['protocol']} at version {row['protocol_version']}, and "
            f"the code here is {cell.protocol} at version {cell.protocol.version}. "
            "Point --protocol at a copy of the older code, or sweep again to play the new."
        )
    return cell, row


def trace(
    cell: Cell,
    run: int,
    stored: Mapping[str, Any] | None,
    rounds: str | None,
    figure: Path,
    in_full: bool,
) -> None:
    shown = _read_rounds(rounds, cell.instance.horizon) if rounds else None
    if figure.suffix.lower() not in FORMATS or not figure.parent.is_dir():
        raise BadInput(f"--figure must be a {', '.join(FORMATS)} file in a folder that exists.")
    from rayagents.output.trace import narration
    from rayagents.output.trace.replay import Replay, Turn
    from rayagents.output.trace.timeline import save_timeline

    title = f"{cell}, seed {cell.instance.seed}, run {run}"
    say("\n".join([title, *narration.opening(cell.instance.arm_means(run).tolist()), ""]))
    narrator = narration.Narrator(cell.instance.players, in_full)

    def tell(turn: Turn) -> None:
        for line in narrator.tell(turn):
            say(line)

    outcome, timeline = Replay(cell, run, shown, None if in_full else MAX_MESSAGES).play(tell)
    if cell.protocol.layout:
        say("\n".join(narration.stages(timeline)))
    row = rows(cell, [run], [outcome], "local", None).to_pylist()[0]
    say("\n".join(["", *narration.ending(row)]))
    if stored:
        if differing := [n for n in row if n not in PROVENANCE and row[n] != stored[n]]:
            raise Failure(f"The replay differs from the stored game in {', '.join(differing)}.")
        say(f"This agrees with the stored game {row['game_id']} in every column.")
    save_timeline(timeline, title, figure)
    say(f"Timeline of rounds {timeline.first}:{timeline.first + len(timeline.pulls)}: {figure}")


def _read_rounds(text: str, horizon: int) -> range:
    if not (match := re.fullmatch(r"([^:]*?)(?::|\.\.|-)([^:]+)", text.strip())):
        raise BadInput(f"--rounds must look like 100:200, not {text!r}.")
    first = whole_number(match[1] or 0, "The start of --rounds", least=0, most=horizon - 1)
    rounds = range(first, min(horizon, whole_number(match[2], "The end of --rounds", first + 1)))
    if len(rounds) > MAX_ROUNDS:
        raise BadInput(f"A timeline shows at most {MAX_ROUNDS:,} rounds, not {len(rounds):,}.")
    return rounds
