"""Measure speed and memory. Every target is a ratio within one run; see docs/performance.md.

python scripts/benchmark.py --peer PATH/TO/PEER/python [SECTION...]
"""

import os
import platform
from collections.abc import Callable, Iterator
from pathlib import Path

import click
from benchmarks import commands, engines, games, rivals
from benchmarks.measuring import Figure

from rayagents.common.resources import available_cpus, available_memory


@click.command()
@click.option("--peer", type=click.Path(exists=True, path_type=Path), help="SMPyBandits' Python.")
@click.argument("names", metavar="[SECTION]...", nargs=-1)
def main(peer: Path | None, names: tuple[str, ...]) -> None:
    """Sections: peer, policies, thesis, large, shapes, paths, nodes, driver, commands."""
    sections: dict[str, Callable[[], Iterator[Figure]]] = {
        "large": games.large,
        "shapes": games.shapes,
        "paths": engines.paths,
        "nodes": engines.nodes,
        "driver": engines.driver,
        "commands": commands.commands,
    }
    if peer:
        sections = {
            "peer": lambda: rivals.sic_mmab(peer),
            "policies": lambda: rivals.policies(peer),
            "thesis": lambda: rivals.thesis(peer),
        } | sections
    if unknown := set(names) - set(sections):
        raise click.UsageError(f"{', '.join(unknown)}: no such section, or it needs --peer.")
    os.environ.pop("RAY_ADDRESS", None)
    machine = f"{available_cpus()} CPUs, {available_memory() >> 30} GiB"
    print(f"{machine}, Python {platform.python_version()}")
    for name in names or sections:
        print(f"\n## {name}\n\n| | measured | target |\n|---|---|---|")
        for figure in sections[name]():
            print(figure, flush=True)


if __name__ == "__main__":
    main()
