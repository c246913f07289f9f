"""What actors cost beyond the games themselves, and when `auto` pays it.

A table's processes must be started, and each exchange is a call. `auto` spends on each of these
about as long as the sweep would take on `packed`, at most, so it stays within three times that.
The constants were measured on the machine in docs/performance.md.
"""

import math
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NamedTuple

from rayagents.runtime.jobs import Job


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
EMBEDDED = StartUp(3.3, 0.15) if FORKS_WORKERS else StartUp(4.3, 0.5)
JOINED, CONNECTED = StartUp(3.5, 0.5), StartUp(1.5, 0.5)

SECONDS_TO_LOAD_STEP = 0.7
SECONDS_PER_CALL, SECONDS_PER_PLAN = 1e-3, 40e-6

BATCH_SECONDS, BATCH_SECONDS_PER_AGENT = 3.0, 0.5
"""On actors a batch is longer, since each exchange calls every agent whatever the batch's size."""
MAX_BATCH_GAMES = 2000

SMALL_TEAM = 16
"""A larger table starts ever more slowly, and only its games can repay it."""
START_PER_OVERHEAD, START_PER_PLAY, TOTAL_PER_OVERHEAD = 1.5, 0.7, 1.75
"""The seconds that actors may add, for each second of overhead or of play."""


def batch_seconds(agents: int) -> float:
    return max(BATCH_SECONDS, BATCH_SECONDS_PER_AGENT * agents)


def play_seconds(job: Job) -> float:
    return len(job.runs) * job.forecast.seconds


def start_seconds(job: Job) -> float:
    """Of CPU, for one table of an embedded Ray."""
    each = EMBEDDED.process + (SECONDS_TO_LOAD_STEP if job.forecast.reacts else 0)
    return EMBEDDED.process + job.instance.players * each


def tables_repaid(play: float, start: float) -> int:
    """By so many seconds of games, if each takes `start` seconds. There is always one."""
    return 1 + int(play / start)


def exchanges_every_round(job: Job, engine: str) -> bool:
    return engine == "lockstep" or (engine == "actors" and job.forecast.reacts)


def is_mostly_calls(job: Job, engine: str) -> bool:
    """Whether the exchanges of one game would fill much of a batch's time."""
    calling = job.forecast.exchanges * SECONDS_PER_CALL if engine == "actors" else 0
    return exchanges_every_round(job, engine) or calling > batch_seconds(job.instance.players) / 10


def call_seconds(job: Job, engine: str) -> float:
    """Of CPU. The games of a batch share their calls."""
    games, players, forecast = len(job.runs), job.instance.players, job.forecast
    if exchanges_every_round(job, engine):
        return job.instance.horizon * players * (SECONDS_PER_CALL + games * SECONDS_PER_PLAN)
    batch = min(games, MAX_BATCH_GAMES, math.ceil(batch_seconds(players) / forecast.seconds))
    calls = min(batch * forecast.plans, forecast.exchanges * players)
    return math.ceil(games / batch) * calls * SECONDS_PER_CALL


class ActorBudget:
    """For one sweep on one cluster. Its *overhead* is the time that it takes with no games."""

    def __init__(
        self, jobs: Sequence[Job], start_up: StartUp, report: float, cpus: int, one_machine: bool
    ):
        overhead = start_up.first_game + report
        planned = [job for job in jobs if not job.forecast.reacts]
        self.largest_team, starting, callers = 0, 0.0, 1
        play_by_team = {job.instance.players: 0.0 for job in planned}
        for job in planned:
            play_by_team[job.instance.players] += play_seconds(job)
        play = 0.0
        for team, seconds in sorted(play_by_team.items()):
            play += seconds
            table = (team + 1) * start_up.process
            tables = min(cpus, tables_repaid(play, table)) if one_machine else cpus
            free = START_PER_OVERHEAD * overhead if team <= SMALL_TEAM else 0
            if table * tables / cpus <= free + START_PER_PLAY * play / cpus:
                self.largest_team, starting, callers = team, table * tables / cpus, tables
        self._spare = callers * max(0.0, TOTAL_PER_OVERHEAD * overhead - starting)

    def objection(self, job: Job) -> str | None:
        """Why the job is better played without actors, if it is."""
        if job.forecast.reacts:
            return "for policies that react every round"
        if job.instance.players > self.largest_team:
            return "where too few games would repay starting them"
        if not self.affords(call_seconds(job, "actors"), play_seconds(job)):
            return TOO_MANY_CALLS
        return None

    def affords(self, calling: float, playing: float) -> bool:
        return calling <= self._spare + playing


TOO_MANY_CALLS = "where calling them would take far longer than the games"


def sweep_seconds(jobs: Sequence[Job], engine: str, report_seconds: float, cpus: int) -> float:
    """Of CPU, for a sweep on this machine to play its games, with all that it has to start."""
    if engine == "local":
        return sum(map(play_seconds, jobs))
    on_actors = [job for job in jobs if engine != "packed" and not job.centralised]
    if engine == "auto":
        budget = ActorBudget(jobs, EMBEDDED, report_seconds, cpus, one_machine=True)
        on_actors = [job for job in jobs if not budget.objection(job)]
    play, table = sum(map(play_seconds, jobs)), max(map(start_seconds, on_actors), default=0)
    tables = min(cpus, tables_repaid(play, table)) if table else 0
    calls = sum(call_seconds(job, engine) for job in on_actors)
    return EMBEDDED.first_game + tables * table + calls + play
