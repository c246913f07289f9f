"""The rows of results: where playing games and studying them meet."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rayagents import __version__
from rayagents.engine.cell import Cell
from rayagents.game.outcome import PHASE, Outcome
from rayagents.plan import Stage

FORMAT_KEY, FORMAT = b"rayagents.format", 1

STAGES = ("init", "explore", "comm", "exploit")
_TEXT, _COUNT, _REAL = pa.string(), pa.int64(), pa.float64()
_SETTINGS = {
    "protocol": _TEXT,
    "protocol_version": _TEXT,
    "players": _COUNT,
    "arms": _COUNT,
    "horizon": _COUNT,
    "means": _TEXT,
    "order": _TEXT,
    "rewards": _TEXT,
    "seed": _COUNT,
}
_MEASURES = {
    **{f"{stage}_rounds": _COUNT for stage in STAGES},
    "regret": _REAL,
    **{f"{stage}_regret": _REAL for stage in STAGES},
    "comm_bits": _COUNT,
    "comm_collisions": _COUNT,
    "collisions": _COUNT,
}
_PHASE = pa.struct({name: pa.from_numpy_dtype(PHASE[name]) for name in PHASE.names or ()})
_PROVENANCE = {"engine": _TEXT, "node": _TEXT, "seconds": _REAL, "version": _TEXT}

SETTINGS, MEASURES, PROVENANCE = list(_SETTINGS), list(_MEASURES), list(_PROVENANCE)
INDEX = [*SETTINGS, "run"]
"""The columns that tell one game from another."""
SCHEMA = pa.schema(
    {
        "game_id": _TEXT,
        **_SETTINGS,
        "run": _COUNT,
        "arm_means": pa.list_(_REAL),
        "assumptions": _TEXT,
        "status": _TEXT,
        "commit_round": _COUNT,
        **_MEASURES,
        "phases": pa.list_(_PHASE),
        "agents": pa.list_(pa.struct({"arm": _COUNT, "regret": _REAL})),
        "curve": pa.list_(pa.struct({"round": _COUNT, "regret": _REAL})),
        **_PROVENANCE,
    },
    metadata={FORMAT_KEY: str(FORMAT)},
)


def rows(
    cell: Cell, runs: Sequence[int], outcomes: Sequence[Outcome], engine: str, node: str | None
) -> pa.Table:
    games = Outcome(*zip(*outcomes, strict=True))._asdict()
    rounds, regret, collisions = (
        np.array(games[f"stage_{name}"]).T.copy() for name in ("rounds", "regret", "collisions")
    )
    phases = np.frombuffer(b"".join(games["phases"]), PHASE)
    arms = np.concatenate(games["agent_arms"])
    constants: dict[str, Any] = {"assumptions": cell.protocol.assumptions, "version": __version__}
    constants |= cell.settings | {"engine": engine, "node": node}
    columns = {
        **{name: [value] * len(runs) for name, value in constants.items()},
        "game_id": cell.game_ids(runs),
        "run": runs,
        "arm_means": pa.ListArray.from_arrays(
            _starts(games["means"]), np.concatenate(games["means"])
        ),
        "status": [status.value for status in games["status"]],
        "commit_round": games["commit_round"],
        **{f"{stage}_rounds": rounds[Stage[stage.upper()]] for stage in STAGES},
        "regret": [curve[-1] for curve in games["curve_regret"]],
        **{f"{stage}_regret": regret[Stage[stage.upper()]] for stage in STAGES},
        "comm_bits": games["bits"],
        "comm_collisions": collisions[Stage.COMM],
        "collisions": collisions.sum(axis=0),
        "phases": _records(games["phases"], **{name: phases[name] for name in _PHASE.names}),
        "agents": _records(
            games["agent_arms"],
            arm=pa.array(arms, mask=arms < 0),
            regret=np.concatenate(games["agent_regret"]),
        ),
        "curve": _records(
            games["curve_rounds"],
            round=np.concatenate(games["curve_rounds"]),
            regret=np.concatenate(games["curve_regret"]),
        ),
        "seconds": games["seconds"],
    }
    return pa.Table.from_pydict(columns, SCHEMA)


def _starts(lists: Iterable[Any]) -> Any:
    return np.cumsum([0, *map(len, lists)], dtype=np.int32)


def _records(lists: Iterable[Any], **fields: Any) -> pa.Array:
    records = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.ListArray.from_arrays(_starts(lists), records)
