"""The missing games as work for the runtime, and about how long that is."""

from functools import cache
from typing import Any

from rayagents.catalogue.pickling import pickled
from rayagents.catalogue.protocol import Protocol
from rayagents.common.formatting import plural, time_in_words
from rayagents.common.resources import available_cpus
from rayagents.runtime.costs import sweep_seconds
from rayagents.runtime.jobs import Job, Request
from rayagents.settings.reading import default, ray_address
from rayagents.settings.table import Settings
from rayagents.sweeps.forecast import forecast
from rayagents.sweeps.missing import Missing

REPORT_SECONDS = 1.5


def request_for(missing: Missing, settings: Settings) -> Request:
    serialise = cache(_name_only if settings.engine == "local" else pickled)
    jobs = [
        Job(
            str(cell.protocol),
            serialise(cell.protocol),
            cell.instance,
            runs,
            forecast(cell),
            cell.protocol.traits.centralised,
        )
        for cell, runs in missing
    ]
    report_seconds = 0 if settings.no_report else REPORT_SECONDS
    address = ray_address(settings)
    return Request(jobs, settings.engine, address, report_seconds, _is_default_sweep(settings))


def _is_default_sweep(settings: Settings) -> bool:
    """With any one seed."""
    given: dict[str, Any] = {**settings.grid, "protocol": settings.protocol, "runs": settings.runs}
    seeds = given.pop("seed", ())
    return len(seeds) <= 1 and all(value == default(name) for name, value in given.items())


def _name_only(protocol: Protocol) -> bytes:
    """One that is played here need not be able to travel."""
    return ascii((str(protocol), protocol.version)).encode()


def workload(request: Request) -> tuple[str, float]:
    """In a sentence, and in CPU-seconds."""
    jobs, seconds = request.jobs, sweep_seconds(request, available_cpus())
    cost = f": roughly {time_in_words(seconds)} on one CPU" if jobs else ""
    return f"{plural(sum(len(job.runs) for job in jobs), 'game')} to play{cost}.", seconds
