"""What actors cost beyond the games themselves, and when `auto` pays it.

A table's processes must be started, each exchange is a call, and the games themselves run slower.
The constants were measured on the machine in docs/performance.md.
"""

import math
import sys
from importlib.metadata import version
from typing import NamedTuple

from rayagents.runtime.jobs import Job, Request


class StartUp(NamedTuple):
    """In seconds, for one way of coming by a Ray."""

    first_game: float
    """From the command, on any engine."""
    process: float
    """Of CPU, for each actor."""


_RAY = tuple(map(int, version("ray").split(".")[:2]))
FORKS_WORKERS = sys.platform == "linux" and _RAY >= (2, 61)
"""See fork_server.py. Elsewhere a fork is not safe, and an older Ray reads a worker's job as it is
imported."""
EMBEDDED = StartUp(3.3, 0.15) if FORKS_WORKERS else StartUp(4.3, 0.7)
JOINED, CONNECTED = StartUp(3.0, 0.7), StartUp(1.5, 0.7)

SECONDS_TO_LOAD_STEP, SECONDS_TO_LOAD_SERVER = 0.7, 1.2
SECONDS_PER_CALL, SECONDS_PER_PLAN = 1.4e-3, 20e-6

BATCH_SECONDS, BATCH_SECONDS_PER_AGENT = 3.0, 0.5
"""On actors a batch is longer, since each exchange calls every agent whatever the batch's size."""
MAX_BATCH_GAMES, GAMES_TO_SHARE_CALLS = 2000, 32

TIMES_PLAY, TIMES_OVERHEAD = 2.5, 2.0
"""How long `auto` lets a sweep take, for each second that `packed` would spend on games, and on
the rest. We promise 3: a table may start that we did not foresee, or be left for `packed`."""
TIMES_A_GUESS = 3
"""How far games may outrun a forecast that has no formula behind it."""
CPUS_PER_TABLE = 3
"""The most that one can keep busy, as its server does a third of the work."""


def batch_seconds(agents: int) -> float:
    return max(BATCH_SECONDS, BATCH_SECONDS_PER_AGENT * agents)


def play_seconds(job: Job) -> float:
    return len(job.runs) * job.forecast.seconds


def slowdown(agents: int) -> float:
    """Of play at a table, calls apart. Its games go side by side, out of the processor's cache."""
    return 1.2 + agents / 6


def start_seconds(job: Job, start_up: StartUp) -> float:
    """Of CPU, for one table."""
    each = start_up.process + (SECONDS_TO_LOAD_STEP if job.forecast.reacts else 0)
    return start_up.process + job.instance.players * each


def tables_repaid(play: float, start: float, nodes: int) -> int:
    """By so many seconds of games, if each takes `start` seconds. Each node can start one."""
    return max(nodes, 1 + int(play / start))


def exchanges_every_round(job: Job, engine: str) -> bool:
    return engine == "lockstep" or (engine == "actors" and job.forecast.reacts)


def least_batch(job: Job, engine: str) -> int:
    """Its games share their calls, so it has enough of them for play to cost as much as those."""
    if exchanges_every_round(job, engine):
        return GAMES_TO_SHARE_CALLS
    if engine != "actors":
        return 1
    players, forecast = job.instance.players, job.forecast
    calling = forecast.exchanges * players * SECONDS_PER_CALL
    return min(GAMES_TO_SHARE_CALLS, math.ceil(calling / (forecast.seconds * slowdown(players))))


def table_seconds(job: Job, engine: str) -> float:
    """Of CPU, to play it on actors that have started. The games of a batch share their calls."""
    games, players, forecast = len(job.runs), job.instance.players, job.forecast
    if exchanges_every_round(job, engine):
        return job.instance.horizon * players * (SECONDS_PER_CALL + games * SECONDS_PER_PLAN)
    each = forecast.seconds * slowdown(players)
    batch = max(least_batch(job, engine), math.ceil(batch_seconds(players) / each))
    batch = min(batch, games, MAX_BATCH_GAMES)
    calls = min(batch * forecast.plans, forecast.exchanges * players)
    return math.ceil(games / batch) * calls * SECONDS_PER_CALL + games * each


class Usage(NamedTuple):
    """What some games take, in seconds of CPU."""

    on_actors: float = 0.0
    packed: float = 0.0

    @classmethod
    def foreseen(cls, job: Job) -> Usage:
        margin = 1 if job.forecast.reliable else TIMES_A_GUESS
        return cls(margin * table_seconds(job, "actors"), margin * play_seconds(job))

    @classmethod
    def counted(cls, job: Job, calls: int, plans: int) -> Usage:
        forecast = job.forecast
        each = forecast.seconds / forecast.plans if forecast.reliable else SECONDS_PER_PLAN
        play = plans * each
        return cls(calls * SECONDS_PER_CALL + play * slowdown(job.instance.players), play)

    @property
    def excess(self) -> float:
        """Over what `auto` allows for their play. Games with none pay their own way."""
        return self.on_actors - TIMES_PLAY * self.packed

    def plus(self, other: Usage) -> Usage:
        return Usage(self.on_actors + other.on_actors, self.packed + other.packed)


NOT_REPAID = "where they would make the sweep take about three times as long, or more"


class ActorBudget:
    """Which jobs of a sweep `auto` gives to actors: the smallest teams first, while it can."""

    def __init__(self, request: Request, start_up: StartUp, cpus: int, nodes: int):
        self._start_up, self._cpus, self._nodes = start_up, cpus, nodes
        self._spare = (TIMES_OVERHEAD - 1) * (start_up.first_game + request.report_seconds)
        if request.is_default_sweep:
            self._spare = math.inf
        planned = [job for job in request.jobs if not job.forecast.reacts and not job.centralised]
        self._games = sum(len(job.runs) for job in planned)
        usages = {job: Usage.foreseen(job) for job in planned}
        self._choose(usages)
        if len(self._chosen) < len(request.jobs):
            self._spare -= SECONDS_TO_LOAD_SERVER  # a table's comes on top of the tasks'
            self._choose(usages)

    def _choose(self, usages: dict[Job, Usage]) -> None:
        self._chosen: dict[Job, Usage] = {}
        self._table, self._foreseen, unpaid = self._start_up.process, Usage(), Usage()
        for job in sorted(usages, key=lambda job: (job.instance.players, usages[job].excess)):
            usage, table = usages[job], start_seconds(job, self._start_up)
            foreseen = self._foreseen.plus(usage)
            owed = unpaid.plus(usage) if usage.excess > 0 else unpaid
            if self._fits(owed, table, foreseen):
                self._chosen[job] = usage
                self._table, self._foreseen, unpaid = table, foreseen, owed

    def objection(self, job: Job) -> str | None:
        """Why the job is better played without actors, if it is."""
        if job.forecast.reacts:
            return "for policies that react every round"
        return None if job in self._chosen else NOT_REPAID

    def affords(self, so_far: Usage) -> bool:
        """Whether what has been counted still fits: calls may be many more than we foresaw."""
        return self._fits(so_far, self._table, self._foreseen)

    def withdraw(self, protocol: bytes) -> bool:
        """Take actors from it, and from all that do not pay their way. True if any had them."""
        before = self._chosen
        self._chosen = {
            job: usage
            for job, usage in before.items()
            if job.protocol != protocol and usage.excess <= 0
        }
        return len(self._chosen) < len(before)

    def _fits(self, usage: Usage, table: float, foreseen: Usage) -> bool:
        """In the time to spare, with as much of the tables' start as the games will not repay."""
        tables = min(self._cpus, self._games, tables_repaid(foreseen.packed, table, self._nodes))
        starting = max(0, tables * table + min(0, foreseen.excess))
        # The overhead was measured on two CPUs. On one it doubles, with everything else.
        cpus = max(2, self._cpus)
        on_actors = (starting + usage.on_actors) / min(cpus, CPUS_PER_TABLE * tables)
        return on_actors <= self._spare + TIMES_PLAY * usage.packed / cpus


def sweep_seconds(request: Request, cpus: int) -> float:
    """Of CPU, for a sweep on this machine to play its games, with all that it has to start."""
    jobs, engine = request.jobs, request.engine
    play = sum(map(play_seconds, jobs))
    if engine == "local":
        return play
    on_actors = [job for job in jobs if engine != "packed" and not job.centralised]
    if engine == "auto":
        budget = ActorBudget(request, EMBEDDED, cpus, nodes=1)
        on_actors = [job for job in jobs if not budget.objection(job)]
    table = max((start_seconds(job, EMBEDDED) for job in on_actors), default=0)
    tables = min(cpus, tables_repaid(play, table, nodes=1)) if table else 0
    extra = sum(table_seconds(job, engine) - play_seconds(job) for job in on_actors)
    return EMBEDDED.first_game + tables * table + max(0, extra) + play
