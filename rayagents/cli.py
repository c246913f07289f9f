"""The command line. Each command imports what it needs, so that `--help` and refusals are quick."""

import io
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

import click

from rayagents import __version__
from rayagents.common.formatting import LETTERS
from rayagents.errors import BadInput, Failure

# Values stay text here. One reader, in study/settings.py, serves flags, config files and Python.
_OPTIONS: dict[str, tuple[str, str, str | None]] = {
    "players": ("LIST", "Numbers of agents.", "2,4,8,16; 1 for a single-agent protocol"),
    "arms": ("LIST", "Numbers of arms; 2M is twice the players.", "20,40,80"),
    "horizon": ("LIST", "Rounds in a game, as 1e8 or 100_000.", "1e8"),
    "runs": ("N", "Games in each cell.", "20"),
    "seed": ("N", "The root seed.", "0"),
    "protocol": (
        "SPEC",
        "NAME, FILE.py:NAME or MODULE:NAME, then any :key=value,key=value. Repeat it to compare.",
        "sic-mmab",
    ),
    "means": (
        "SPEC",
        "gap:D, linear:FIRST,LAST, uniform, or a list such as 0.9,0.5,0.1. Repeatable.",
        "gap:0.1",
    ),
    "order": ("ORDER", "Of the arms: shuffled for each run, or given.", "shuffled"),
    "rewards": (
        "SPEC",
        "bernoulli, constant, binomial:N or gaussian:SIGMA. Repeatable.",
        "bernoulli",
    ),
    "engine": ("ENGINE", "auto, actors, packed or lockstep. It never changes a result.", "auto"),
    "address": (
        "ADDRESS",
        "A Ray cluster: auto or HOST:PORT.",
        "RAY_ADDRESS, else an embedded Ray",
    ),
    "out": ("DIR", "The results folder.", "results"),
    "config": ("FILE", "A TOML file with these names as keys; flags override it.", None),
}
_REPEATABLE = (*LETTERS, "protocol", "means", "rewards")
_GAME = [*LETTERS, "seed", "protocol", "means", "order", "rewards", "config"]

Command = Callable[..., None]


def _with_options(
    names: Sequence[str], defaults: Sequence[str] = ()
) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for name in reversed(names):
            metavar, text, default = _OPTIONS[name]
            command = click.option(
                f"--{name}",
                *([f"-{LETTERS[name]}"] if name in LETTERS else []),
                metavar=metavar,
                multiple=name in _REPEATABLE,
                callback=lambda _context, _option, value: None if value == () else value,
                help=f"{text}  [default: {default}]" if default and name in defaults else text,
            )(command)
        return command

    return decorate


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="rayagents")
def commands() -> None:
    """Simulate decentralised multi-player bandits, and measure what their communication costs."""


@commands.command()
@_with_options(list(_OPTIONS), defaults=list(_OPTIONS))
@click.option("--dry-run", is_flag=True, default=None, help="List the work, and stop.")
@click.option("--no-report", is_flag=True, default=None, help="Collect games without drawing.")
def sweep(**options: Any) -> None:
    """Play a grid of games, and report on it.

    Lists take commas, as in -M 2,4,8. To resume or top up a sweep, repeat it.
    """
    from rayagents.settings.table import read_settings

    settings = read_settings(options)
    from rayagents.sweeps.command import run_sweep
    from rayagents.sweeps.missing import GamesMissing

    try:
        run_sweep(settings, summary=True)
    except GamesMissing as failure:  # the reasons were given as they arose
        raise Failure(failure.listing) from None


@commands.command()
@click.argument("folder", metavar="DIR", type=Path, default="results")
@_with_options([*_GAME[:3], "runs", *_GAME[3:]])
@click.option("--out", metavar="DIR", type=Path, help="Write here, and keep the folder's report.")
def report(folder: Path, out: Path | None, **options: Any) -> None:
    """Report on the games in a folder, with no Ray.

    It covers them all, or those that match the options.
    """
    from rayagents.output.report.command import Request, present
    from rayagents.results.selection import select_games
    from rayagents.settings.table import merge_options

    folder, command = folder.expanduser(), ["rayagents", *click.get_current_context().obj]
    games = select_games(folder, merge_options(options))
    present(games, (), True, Request(folder, (out or folder).expanduser(), shlex.join(command)))


@commands.command()
@click.argument("stored", metavar="[DIR GAME_ID]", nargs=-1)
@_with_options(_GAME, defaults=_GAME[2:])
@click.option("--run", metavar="N", help="Which game of the cell.  [default: 0]")
@click.option("--rounds", metavar="FROM:TO", help="For the timeline.  [default: the first message]")
@click.option("--figure", type=Path, default="trace.png", show_default=True, help="The timeline.")
@click.option("--all", "in_full", is_flag=True, help="List every message, whole.")
def trace(
    stored: Sequence[str],
    run: str | None,
    rounds: str | None,
    figure: Path,
    in_full: bool,
    **options: Any,
) -> None:
    """Replay one game: tell its story, and draw who pulled what.

    Name a stored game by its folder and id, or any game by its options, as in -M 2 -K 3.
    """
    from rayagents.common.numbers import whole_number
    from rayagents.common.resources import available_memory
    from rayagents.output.trace import command
    from rayagents.settings.table import read_settings
    from rayagents.sweeps.grid import only_cell

    if not stored:
        cell, row = only_cell(read_settings(options), available_memory()), None
        number = whole_number(run or 0, "--run", least=0)
    elif len(stored) != 2 or run or any(v for name, v in options.items() if name != "protocol"):
        raise BadInput("Give either a folder and a game_id, or the options of a game.")
    else:
        cell, row = command.stored_game(
            Path(stored[0]).expanduser(), stored[1], options["protocol"]
        )
        number = row["run"]
    command.trace(cell, number, row, rounds, figure.expanduser(), in_full)


@commands.command()
def protocols() -> None:
    """List the built-in protocols, with their options, assumptions and sources."""
    from rayagents.catalogue.listing import listing

    click.echo(listing())


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every locale can write ∝
    try:
        commands.main(words, "rayagents", standalone_mode=False, obj=words)
    except click.exceptions.NoArgsIsHelpError as error:
        _stop(error.format_message(), BadInput.exit_status)
    except click.UsageError as error:
        hint = " Lists take commas, as in -M 2,4,8." * bool(
            re.search(r"extra arguments? \(\d", error.message)
        )
        _stop(f"Error: {error.format_message().rstrip('.')}.{hint}".replace("?.", "?"), 2)
    except Failure as error:
        _stop(f"Error: {error}", error.exit_status)
    except (OSError, MemoryError) as error:
        _stop(f"Error: {error or type(error).__name__}", Failure.exit_status)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)


def _stop(message: str, status: int) -> NoReturn:
    from rayagents.common.terminal import notify

    notify(message)
    sys.exit(status)
