"""The command line. Each command imports what it needs, so that `--help` and refusals are quick."""

import io
import re
import shlex
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any, NoReturn

import click

from rayagents import __version__
from rayagents.common.signals import Interruptible
from rayagents.errors import BadInput, Failure
from rayagents.settings.reading import flag, read_settings
from rayagents.settings.table import ALL_SETTINGS, FILTERS, LOOK, ONE_GAME

Command = Callable[..., None]


def _with_settings(
    names: Collection[str], defaults: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Values stay text here, as one reader serves flags, config files and Python."""

    def decorate(command: Command) -> Command:
        config = "A TOML file with these names as keys; flags override it."
        command = click.option("--config", metavar="FILE", help=config)(command)
        for name in reversed(list(names)):
            entry = ALL_SETTINGS[name]
            text = (
                f"{entry.help} Repeatable."
                if entry.metavar == "SPEC" or "=" in (entry.metavar or "")
                else entry.help
            )
            if name in defaults and entry.metavar and (entry.default or entry.default_note):
                text += f"  [default: {entry.default or ''}{entry.default_note}]"
            command = click.option(
                flag(name),
                *([f"-{entry.letter}"] if entry.letter else []),
                *(["--colors"] if name == "colours" else []),
                name,
                metavar=entry.metavar,
                is_flag=not entry.metavar or None,
                default=None,
                multiple=bool(entry.split),
                callback=lambda _context, _option, value: None if value == () else value,
                help=text,
            )(command)
        return command

    return decorate


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="rayagents")
def commands() -> None:
    """Simulate decentralised multi-player bandits, and measure what their communication costs."""


@commands.command()
@_with_settings(ALL_SETTINGS, defaults=ALL_SETTINGS)
def sweep(**options: Any) -> None:
    """Play a grid of games, and report on it.

    Lists take commas, as in -M 2,4,8. To resume or top up a sweep, repeat it.
    """
    settings = read_settings(options)
    from rayagents.sweeps.command import run_sweep
    from rayagents.sweeps.missing import GamesMissing

    try:
        run_sweep(settings, for_python=False)
    except GamesMissing as failure:  # the reasons were given as they arose
        raise Failure(failure.listing) from None


@commands.command()
@click.argument("folder", metavar="[DIR]", required=False)
@_with_settings([*FILTERS, *LOOK], defaults=["band"])
@click.option("--protocol-version", metavar="LIST", help="current, or some versions.")
@click.option("--out", metavar="DIR", help="Write here, and keep the folder's report.")
def report(
    folder: str | None, out: str | None, protocol_version: str | None, **options: Any
) -> None:
    """Report on the games in a folder, with no Ray.

    It covers them all, or those that match the options. DIR is by default the config file's out,
    or else results.
    """
    from rayagents.output.report.command import run_report

    command = shlex.join(["rayagents", *click.get_current_context().obj])
    run_report(folder, out, protocol_version, options, command, summary=True)


@commands.command()
@click.argument("stored", metavar="[DIR GAME_ID]", nargs=-1)
@_with_settings(ONE_GAME, defaults=set(ONE_GAME) - {"players", "arms"})
@click.option("--run", metavar="N", help="Which game of the cell.  [default: 0]")
@click.option("--rounds", metavar="FROM:TO", help="For the timeline.  [default: the first message]")
@click.option(
    "--figure", metavar="FILE", default="trace.png", show_default=True, help="The timeline."
)
@click.option("--all", "in_full", is_flag=True, help="List every message, whole.")
def trace(
    stored: Sequence[str],
    run: str | None,
    rounds: str | None,
    figure: str,
    in_full: bool,
    **options: Any,
) -> None:
    """Replay one game: tell its story, and draw who pulled what.

    Name a stored game by its folder and id, or any game by its options, as in -M 2 -K 3.
    """
    from rayagents.output.trace.command import run_trace

    run_trace(stored, run, rounds, figure, in_full, options)


@commands.command()
@click.argument("folder", metavar="DIR")
@click.argument("others", metavar="[FROM]...", nargs=-1)
def merge(folder: str, others: Sequence[str]) -> None:
    """Gather into DIR the games of its shards, and of any other folders.

    DIR then holds each game once. The others are left as they are.
    """
    from rayagents.common.files import read_path
    from rayagents.common.formatting import plural
    from rayagents.common.terminal import say
    from rayagents.results.merging import merge_folders

    into, sources = read_path(folder, "DIR"), [read_path(other, "FROM") for other in others]
    added, total = merge_folders(into, sources)
    say(f"Added {plural(added, 'game')} to {into}, which now holds {total:,}.")


@commands.command()
def protocols() -> None:
    """List the built-in protocols, with their options, assumptions and sources."""
    from rayagents.catalogue.listing import listing
    from rayagents.common.terminal import say

    say(listing())


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every locale can write ∝
    try:
        with Interruptible():
            commands.main(words, "rayagents", standalone_mode=False, obj=words)
    except click.exceptions.NoArgsIsHelpError as error:
        _stop(error.format_message(), BadInput.exit_status)
    except click.UsageError as error:
        spaced_list = re.search(r"extra arguments? \(\d", error.message)
        hint = " Lists take commas, as in -M 2,4,8." if spaced_list else ""
        _stop(f"Error: {error.format_message().rstrip('.')}.{hint}".replace("?.", "?"), 2)
    except Failure as error:
        _stop(f"Error: {error}", error.exit_status)
    except (OSError, MemoryError) as error:
        _stop(f"Error: {str(error) or type(error).__name__}", Failure.exit_status)
    except click.Abort, KeyboardInterrupt:
        exec("")  # or, if it was raised in other code run by `exec`, Python would die by SIGINT
        sys.exit(130)


def _stop(message: str, status: int) -> NoReturn:
    from rayagents.common.terminal import notify

    notify(message)
    sys.exit(status)
