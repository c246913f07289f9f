"""From what the ledgers say to rows of results."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rayagents import __version__
from rayagents.engine.cell import Cell
from rayagents.game.outcome import PHASE, Outcome
from rayagents.plan import Stage
from rayagents.results.schema import SCHEMA, STAGES


def rows(
    cell: Cell, runs: Sequence[int], outcomes: Sequence[Outcome], engine: str, node: str | None
) -> pa.Table:
    games = Outcome(*zip(*outcomes, strict=True))._asdict()
    rounds, regret, collisions = (
        np.array(games[f"stage_{name}"]).T.copy() for name in ("rounds", "regret", "collisions")
    )
    phases = np.frombuffer(b"".join(games["phases"]), PHASE)
    arms = np.concatenate(games["agent_arms"])
    constants: dict[str, Any] = {
        "assumptions": cell.protocol.assumptions(cell.instance),
        "version": __version__,
    }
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
        "phases": _records(games["phases"], **{name: phases[name] for name in PHASE.names or ()}),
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
        "worst_agent_regret": [regrets.max() for regrets in games["agent_regret"]],
        "metrics": [
            [
                {"agent": agent, "name": name, "value": value}
                for agent, recorded in enumerate(metrics)
                for name, value in sorted(recorded.items())
            ]
            for metrics in games["metrics"]
        ],
        "seconds": games["seconds"],
    }
    return pa.Table.from_pydict(columns, SCHEMA)


def _starts(lists: Iterable[Any]) -> Any:
    return np.cumsum([0, *map(len, lists)], dtype=np.int32)


def _records(lists: Iterable[Any], **fields: Any) -> pa.Array:
    records = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.ListArray.from_arrays(_starts(lists), records)


def as_block(games: pa.Table) -> bytes:
    (batch,) = games.combine_chunks().to_batches()
    return batch.serialize().to_pybytes()


def from_block(block: bytes) -> pa.Table:
    return pa.Table.from_batches([pa.ipc.read_record_batch(block, SCHEMA)])
