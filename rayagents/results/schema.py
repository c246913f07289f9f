"""The rows of results: where playing games and studying them meet."""

import pyarrow as pa

from rayagents.game.outcome import PHASE
from rayagents.settings.table import COLUMN_TYPES

FORMAT_KEY, FORMAT = b"rayagents.format", 2

STAGES = ("init", "explore", "comm", "exploit")
_TEXT, _COUNT, _REAL = pa.string(), pa.int64(), pa.float64()
_SETTINGS = {name: _COUNT if kind is int else _TEXT for name, kind in COLUMN_TYPES.items()}
_MEASURES = {
    **{f"{stage}_rounds": _COUNT for stage in STAGES},
    "regret": _REAL,
    **{f"{stage}_regret": _REAL for stage in STAGES},
    "comm_bits": _COUNT,
    "comm_collisions": _COUNT,
    "collisions": _COUNT,
    "worst_agent_regret": _REAL,
}
_PHASE = pa.struct({name: pa.from_numpy_dtype(PHASE[name]) for name in PHASE.names or ()})
_PROVENANCE = {"engine": _TEXT, "node": _TEXT, "seconds": _REAL, "version": _TEXT}

SETTINGS, MEASURES, PROVENANCE = list(_SETTINGS), list(_MEASURES), list(_PROVENANCE)
STUDY_BYTES = 500
"""Of memory for each game, at the peak of a report."""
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
        "metrics": pa.list_(pa.struct({"agent": _COUNT, "name": _TEXT, "value": _REAL})),
        **_PROVENANCE,
    },
    metadata={FORMAT_KEY: str(FORMAT)},
)
