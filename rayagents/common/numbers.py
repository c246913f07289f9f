"""Reading numbers as people type them."""

import math
from decimal import Decimal, InvalidOperation
from typing import Any

from rayagents.errors import BadInput


def whole_number(value: object, what: str, least: int = 1, most: int = 2**63 - 1) -> int:
    """Read `12`, `1e8` or `100_000`, exactly."""
    text = str(value).strip()
    try:
        number = Decimal(text)
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or number != number.to_integral_value():
        raise BadInput(f"{what} must be a whole number, such as 8 or 1e6, not {text!r}.")
    if number < least:
        raise BadInput(f"{what} must be at least {least}, not {text}.")
    if number > most:
        raise BadInput(f"{what} must be at most {most:,}, not {text}.")
    return int(number)


def real_number(value: object, what: str) -> float:
    text = str(value).strip()
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise BadInput(f"{what} must be a finite number, not {text!r}.")
    return number


def plain_value(value: Any) -> Any:
    """What a NumPy array of no dimensions holds. Anything else is left as it is."""
    return value[()] if getattr(value, "shape", None) == () else value
