"""Means from a file, as a spreadsheet, pandas or NumPy saves them."""

import csv
import math
import re
from decimal import Decimal, InvalidOperation
from pathlib import Path

from rayagents.errors import BadInput

MAX_BYTES = 32 << 20

Line = tuple[int, list[str]]


def read_means_file(path: Path) -> list[list[float]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path} is too large to be means: the limit is {MAX_BYTES >> 20} MiB.")
        if path.suffix.lower() == ".npy":
            lines = _array_cells(path)
        else:
            lines = _without_labels(path, _text_cells(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise BadInput(f"Cannot read the means in {path}: {error.strerror}.") from None
    except UnicodeDecodeError, csv.Error:
        raise BadInput(f"{path} must be a .npy file, or a CSV file saved as UTF-8.") from None
    if not lines:
        raise BadInput(f"There are no numbers in {path}.")
    for line, cells in lines:
        for cell in cells:
            if _number(cell) is None:
                raise BadInput(f"{path}, line {line}: {cell[:40]!r} is not a finite number.")
        if len(cells) != len(lines[0][1]):
            raise BadInput(f"{path}, line {line} has {len(cells)} means, not {len(lines[0][1])}.")
    return [[_number(cell) or 0.0 for cell in cells] for _, cells in lines]


def _array_cells(path: Path) -> list[Line]:
    import numpy as np

    try:
        array = np.asarray(np.load(path, allow_pickle=False))
    except (ValueError, EOFError) as error:
        raise BadInput(f"{path} is not an array that NumPy saved: {error}.") from None
    if array.ndim > 2 or array.dtype.kind not in "fiu":
        raise BadInput(
            f"{path} must hold a row or a matrix of numbers, not {array.dtype}{array.shape}."
        )
    # As text, so that a single-precision 0.1 is 0.1.
    return [(n, list(map(str, row))) for n, row in enumerate(np.atleast_2d(array), 1) if len(row)]


def _text_cells(text: str) -> list[Line]:
    """The lines that hold anything, without the empty columns on either side."""
    numbered = [(n, line) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    numbered = [(n, line) for n, line in numbered if not re.match(r"\s*#( |$)|sep=|```", line)]
    last = numbered[-1][1] if numbered else ""
    separator = next((mark for mark in ";\t," if mark in last), None)
    lines = []
    for number, line in numbered:
        cells = (
            next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if separator
            else line.replace('"', " ").split()
        )
        if any(cells := [cell.strip() for cell in cells]):
            lines.append((number, cells))
    used = [place for _, cells in lines for place, cell in enumerate(cells) if cell]
    return [(number, cells[min(used) : max(used) + 1]) for number, cells in lines]


def _without_labels(path: Path, lines: list[Line]) -> list[Line]:
    """Drop titles, and the names of arms and agents. Numbers as names are dropped only if an empty
    corner, as pandas leaves, shows that they are names."""
    corner_is_empty = False
    while (
        lines
        and all(_number(cell) is None for cell in lines[0][1])
        and not _has_a_typo(lines[0][1])
    ):
        corner_is_empty, lines = not lines[0][1][0], lines[1:]
    if len(lines) > 1 and _number(lines[0][1][0]) is None and _counts_up(lines[0][1][1:]):
        corner_is_empty, lines = not lines[0][1][0], lines[1:]
    if not lines:
        return lines

    first_column = [cells[0] for _, cells in lines]
    named = all(cell and _number(cell) is None for cell in first_column) and len(lines[0][1]) > 1
    if named and re.match(r"(?i)total|sum|mean|average", first_column[-1]) and len(lines) > 1:
        raise BadInput(f"{path}, line {lines[-1][0]} looks like a total, not an agent. Remove it.")
    if len(lines[0][1]) == 1 and lines[-1][0] - lines[0][0] >= len(lines):
        raise BadInput(f"{path} has an empty line among its means. Fill it in, or remove it.")
    if named or (corner_is_empty and _counts_up(first_column)):
        return [(number, cells[1:]) for number, cells in lines]
    others = [cell for _, cells in lines[1:] for cell in cells[1:]]
    if len(lines) > 1 and not all(re.fullmatch(r"[01]", cell) for cell in others or first_column):
        first_line, first_row = lines[0]
        if _counts_up(first_row) and first_row != ["1"]:
            raise BadInput(_may_be_names(f"{path}, line {first_line}", first_row, "header=False"))
        if others and _counts_up(first_column):
            raise BadInput(
                _may_be_names(f"The first column of {path}", first_column, "index=False")
            )
        if len(first_row) == 2 and all(re.fullmatch(r"\d+,\d+", ",".join(c)) for _, c in lines):
            raise BadInput(f"{path} may be one column with decimal commas. Save it with points.")
    return lines


def _has_a_typo(cells: list[str]) -> bool:
    """Whether what is not a number was meant for one."""
    return all(re.match(r"(?i)[-+]?\d*\W\d|#|(nan|inf|n/?a|null)$", cell) for cell in cells)


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(start + n) for n in range(len(cells) or 1)] for start in (0, 1))


def _may_be_names(place: str, cells: list[str], remedy: str) -> str:
    return (
        f"{place} holds {', '.join(cells[:3])}, which may be names or means. Remove them "
        f"(in pandas, "
        f"{remedy}), or write them as {cells[0]}.0 and so on."
    )


def _number(cell: str) -> float | None:
    """Within a cell a comma is a decimal one: no mean is in the thousands."""
    text = cell.replace(",", ".").replace("−", "-")
    try:
        number = float(Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
    except InvalidOperation, ArithmeticError:
        return None
    return number if math.isfinite(number) else None
