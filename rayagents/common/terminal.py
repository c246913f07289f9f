"""Writing to the terminal. Text is never read as markup."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rayagents.errors import Failure


def plain(text: str) -> str:
    """Show control characters rather than let a terminal obey them."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def notify(text: str) -> None:
    _write(sys.stderr, plain(text) + "\n")


def say(text: str) -> None:
    _write(sys.stdout, plain(text) + "\n")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 0) -> None:
    """The first `left` columns hold words. A row is never folded, as that would split numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, heading in enumerate(headings):
        table.add_column(Text(heading), justify="left" if number < left else "right")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    console = Console(width=10_000, force_jupyter=False)
    with console.capture() as captured:
        console.print(table)
    _write(sys.stdout, captured.get())


def _write(stream: TextIO, text: str) -> None:
    """Neither a reader that has gone, as `| head` does, nor a full log may cost the work."""
    try:
        print(text, end="", file=stream, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise Failure(f"Cannot write to standard output: {error.strerror}.") from None
