"""Measure speed and memory. Every target is a ratio within one run; see docs/performance.md.

python scripts/benchmark.py --peer PATH/TO/PEER/python [SECTION...]
"""

import os
import platform
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
from benchmarks import auto, breadth, commands, dispatch, engines, games, rivals
from benchmarks import released as earlier
from benchmarks.measuring import Figure

from rayagents.common.resources import available_cpus, available_memory

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.option("--peer", type=click.Path(exists=True, path_type=Path), help="SMPyBandits' Python.")
@click.option("--public", type=FOLDER, help="Holds checkouts of protocols' public code.")
@click.option("--released", type=FOLDER, help="A checkout of an earlier release.")
@click.argument("names", metavar="[SECTION]...", nargs=-1)
def main(
    peer: Path | None, public: Path | None, released: Path | None, names: tuple[str, ...]
) -> None:
    """Run some sections, or all that the options allow."""
    sections: dict[str, Callable[[], Iterator[Figure]]] = {
        "large": games.large,
        "shapes": games.shapes,
        "paths": engines.paths,
        "breadth": breadth.in_one_process,
        "breadth-ray": breadth.on_ray,
        "breadth-interfaces": breadth.interfaces,
        "auto": auto.embedded,
        "auto-joined": auto.joined,
        "tables": auto.tables,
        "nodes": engines.nodes,
        "driver": engines.driver,
        "commands": commands.commands,
        "local": commands.local,
        "memory": commands.memory,
        "thesis": rivals.thesis,
        "dispatch-regret": dispatch.regret,
        "dispatch-cost": dispatch.cost,
    }
    if peer:
        sections["peer"] = partial(rivals.sic_mmab, peer)
        sections["policies"] = partial(rivals.policies, peer)
    if peer and public:
        sections["public"] = partial(rivals.public_code, peer, public)
    if released:
        sections["released-plans"] = partial(earlier.planned, released)
        sections["released-policies"] = partial(earlier.policies, released)
        sections["released-commands"] = partial(earlier.commands, released)
    if unknown := set(names) - set(sections):
        raise click.UsageError(
            f"There is no section {min(unknown)} with these options, only {', '.join(sections)}."
        )
    os.environ.pop("RAY_ADDRESS", None)
    machine = f"{available_cpus()} CPUs, {available_memory() >> 30} GiB"
    print(f"{machine}, Python {platform.python_version()}")
    for name in names or sections:
        print(f"\n## {name}\n\n| | measured | target |\n|---|---|---|")
        for figure in sections[name]():
            print(figure, flush=True)


if __name__ == "__main__":
    main()
