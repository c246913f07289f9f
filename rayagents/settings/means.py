"""Reading `--means`."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

from rayagents.common.files import read_path
from rayagents.common.numbers import real_number
from rayagents.errors import BadInput, unknown
from rayagents.settings.means_file import read_means_file
from rayagents.settings.specs import BRACKETS, MAX_ARMS, MAX_SCALE, SEPARATOR, named_specs, several
from rayagents.settings.values import Means

MAX_MATRIX = 1 << 18
"""Means in all. Each game's row holds them."""
COUNTS = {"gap": (1,), "linear": (2,), "uniform": (0, 2)}
FAMILIES = (*COUNTS, "matrix", "file")


def means_specs(value: Any, _what: str = "") -> list[Any]:
    """A list of numbers is one spec; any other list holds several."""
    shape: Any = getattr(value, "shape", ())
    if len(shape) > 1 and shape[0] > 1:
        raise BadInput(
            f"means is an array of {shape[0]} rows, which may be a row for each agent or as many "
            "experiments. For the first write means=rayagents.matrix(array), which is "
            "'matrix:0.1,0.9/0.4,0.2'; for the second, means=array.tolist()."
        )
    items = several(value)
    if items and all(isinstance(item, Real) for item in items):
        return [items]
    return [spec for item in items for spec in _specs_in(item)]


def _specs_in(item: Any) -> list[Any]:
    if not isinstance(item, str) or item.strip().lower().startswith("file:"):
        return [item]
    specs = []
    for spec in named_specs(item):
        family, _, rest = spec.partition(":")
        gaps = [gap for gap in re.split(SEPARATOR, rest.strip().strip(BRACKETS)) if gap.strip()]
        # With no point anywhere, `gap:0,1` is as likely to be one gap with a decimal comma.
        is_list = family.strip().lower() == "gap" and len(gaps) > 1 and re.search(r"[.e\[]", rest)
        specs += [f"gap:{gap}" for gap in gaps] if is_list else [spec]
    return specs


def matrix(means: Any) -> str:
    """The spec of a matrix of means, from an array or a list with a row for each agent."""
    rows = means.to_numpy() if hasattr(means, "to_numpy") else means
    return str(_matrix([[_number(mean) for mean in several(row)] for row in several(rows)]))


def read_means(spec: Any) -> Means:
    typed = ",".join(map(str, several(spec))).strip()
    family, _, rest = (part.strip() for part in typed.strip(BRACKETS).partition(":"))
    if not re.fullmatch(r"[a-z]+", family := family.lower()) or family in ("nan", "inf"):
        if re.search(r"=|\.(csv|npy|txt)$", typed, re.IGNORECASE):
            raise _unreadable(typed)
        return _list(_numbers(typed))
    if family not in FAMILIES:
        raise unknown("family of means", family, FAMILIES)
    if family == "file":
        rows = read_means_file(read_path(typed.partition(":")[2].strip(), "file:PATH", "file"))
        is_list = len(rows) == 1 or len(rows[0]) == 1
        return _list([mean for row in rows for mean in row]) if is_list else _matrix(rows)
    if family == "matrix":
        is_drawn = rest.lower() == "uniform"
        return (
            Means(family) if is_drawn else _matrix(list(map(_numbers, rest.strip("/").split("/"))))
        )

    numbers = _numbers(rest)
    if len(numbers) not in COUNTS[family]:
        raise _unreadable(typed)
    if family == "gap" and numbers[0] < 0:
        raise BadInput(f"The gap in --means {typed} cannot be negative.")
    if family == "uniform" and numbers and not numbers[0] < numbers[1]:
        raise BadInput(f"LOW must be below HIGH in --means {typed}.")
    return _checked(
        Means(family, () if (family, numbers) == ("uniform", [0, 1]) else tuple(numbers))
    )


def _number(value: Any) -> float:
    return real_number(value, "Each number in --means")


def _numbers(text: str) -> list[float]:
    if re.search(r"\d,\d.*[;\s]\d+,\d", text) and "." not in text:
        raise BadInput(f"Write --means {text[:80]!r} with points for decimals.")
    items = re.split(SEPARATOR, text.strip().strip(BRACKETS))
    return [_number(item) for item in items if item.strip()]


def _list(numbers: Sequence[float]) -> Means:
    if not numbers:
        raise _unreadable("")
    return _checked(Means("list", tuple(numbers)))


def _matrix(rows: Sequence[Sequence[float]]) -> Means:
    if not rows or not rows[0]:
        raise _unreadable("matrix:")
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise BadInput(
                f"Row {number} of the means has {len(row)}, and the first {len(rows[0])}."
            )
    if len(rows) > len(rows[0]):
        raise BadInput(
            f"The means have {len(rows)} rows of {len(rows[0])}, so more agents than arms. "
            "A row is an agent, and a column an arm."
        )
    return _checked(Means("matrix", tuple(mean for row in rows for mean in row), len(rows)))


def _checked(means: Means) -> Means:
    if (means.arms or 0) > MAX_ARMS:
        raise BadInput(f"--means lists {means.arms:,} arms, and the limit is {MAX_ARMS:,}.")
    if len(means.numbers) > MAX_MATRIX:
        raise BadInput(
            f"--means has {len(means.numbers):,} means, and the limit is {MAX_MATRIX:,}."
        )
    if any(abs(number) > MAX_SCALE for number in means.numbers):
        raise BadInput(f"The numbers in --means must be at most {MAX_SCALE:g} in size.")
    return means


def _unreadable(typed: str) -> BadInput:
    return BadInput(
        f"Cannot read --means {typed!r}. Write gap:D, linear:FIRST,LAST, uniform:LOW,HIGH, "
        "matrix:ROW/ROW, file:PATH or a list such as 0.9,0.5,0.1, with points for decimals. "
        "To sweep several, repeat --means."
    )
