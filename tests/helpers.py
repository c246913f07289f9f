"""What several test files share."""

from contextlib import contextmanager

import pyarrow as pa

from rayagents import toolkit
from rayagents.engine import compiled
from rayagents.engine.match import finish, play_here
from rayagents.game.server import ArmServer
from rayagents.plan import Feedback
from rayagents.results import store
from rayagents.results.locking import locked
from rayagents.results.rows import rows
from rayagents.results.schema import PROVENANCE, SETTINGS
from rayagents.runtime.launch import ray_folder
from rayagents.settings.reading import one_instance, read_settings
from rayagents.sweeps.grid import make_grid


def cells(protocol="sic-mmab", **options):
    return make_grid(read_settings({"protocol": protocol, **options})).cells


def games(protocol="sic-mmab", runs=20, **options):
    """A sweep's rows, played in this process."""
    return pa.concat_tables(
        rows(cell, range(runs), finish(play_here(cell, range(runs))).outcomes, "local", None)
        for cell in cells(protocol, **options)
    )


def results(table):
    """The columns that no engine may change, in a fixed order."""
    order = [(name, "ascending") for name in (*SETTINGS, "run")]
    return table.drop_columns(PROVENANCE).sort_by(order).to_pylist()


def save(folder, table, rows_at_once=10):
    with locked(folder):
        writer = store.Store(folder)
        for start in range(0, len(table), rows_at_once):
            writer.add(table.slice(start, rows_at_once))
            writer.save()


def reactive_game(cell, run):
    return compiled.reactive_game(cell, run, compiled.compiled_step(cell, run, None))


@contextmanager
def own_ray():
    """In this process, as a notebook's is."""
    from rayagents.runtime.connection import QUIET
    from rayagents.runtime.embedded import embedded_ray

    with ray_folder() as folder, embedded_ray(folder, **QUIET):
        yield


def serve(agents, arms):
    """Play generators against the real server; each returns a value, then holds arm `seat`."""
    returned = {}

    def script(seat):
        returned[seat] = yield from agents[seat]
        yield toolkit.commit(seat)

    game = one_instance(len(agents), arms, horizon=10**9, means="uniform", rewards="constant")
    server, scripts = ArmServer(game, 0), [script(seat) for seat in range(len(agents))]
    plans = [next(script) for script in scripts]
    while server.round < game.horizon:
        replies = server.exchange([plan.data for plan in plans])
        plans = [scripts[seat].send(Feedback(reply)) for seat, reply in replies]
    return [returned[seat] for seat in range(len(agents))], server.outcome(True)
