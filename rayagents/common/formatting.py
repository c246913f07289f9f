"""How measures and numbers are written for people."""

import math

MEASURE_NAMES = {
    "comm_rounds": "communication rounds",
    "comm_bits": "bits sent",
    "comm_regret": "communication regret",
    "regret": "regret",
}


def number(value: float) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 99.5 <= abs(value) < 1e12 else f"{value:.3g}"


def with_interval(mean: float, low: float, high: float) -> str:
    return number(mean) if math.isnan(low) else f"{number(mean)} ± {number((high - low) / 2)}"


def count(value: int) -> str:
    """Round numbers as they are typed: 5e5, 1e8."""
    digits = str(value).rstrip("0")
    short = value >= 10_000 and len(digits) <= 2
    return f"{digits}e{len(str(value)) - len(digits)}" if short else str(value)


def plural(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def size_in_words(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.0f} MiB"


def time_in_words(seconds: float) -> str:
    for unit, length in (("years", 365 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return plural(max(1, round(seconds)), "second")
