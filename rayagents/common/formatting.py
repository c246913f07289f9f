"""How settings, measures and numbers are named for people."""

import math
from collections.abc import Mapping
from typing import Any

MEASURE_NAMES = {
    "comm_rounds": "communication rounds",
    "comm_bits": "bits sent",
    "comm_regret": "communication regret",
    "regret": "regret",
}
LETTERS = {"players": "M", "arms": "K", "horizon": "T"}
MAX_LABEL = 44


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


def setting_value(name: str, value: Any) -> str:
    text = count(value) if name == "horizon" else str(value)
    half = MAX_LABEL // 2
    return text if len(text) <= MAX_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def describe(settings: Mapping[str, Any]) -> str:
    prefixes = {name: f"{letter}=" for name, letter in LETTERS.items()}
    prefixes |= {"seed": "seed ", "protocol_version": "version ", "order": "order "}
    return ", ".join(
        prefixes.get(name, "") + setting_value(name, v) for name, v in settings.items()
    )


def size_in_words(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.0f} MiB"


def time_in_words(seconds: float) -> str:
    for unit, length in (("years", 365 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return plural(max(1, round(seconds)), "second")
