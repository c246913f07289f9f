"""How measures and numbers are written for people."""

import math

MEASURE_NAMES = {
    "comm_rounds": "communication rounds",
    "comm_bits": "bits sent",
    "comm_regret": "communication regret",
    "regret": "regret",
    "worst_agent_regret": "worst agent's regret",
}


def number(value: float) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 99.5 <= abs(value) < 1e12 else f"{value:.3g}"


def with_interval(mean: float, low: float, high: float) -> str:
    if math.isnan(low):
        return number(mean)
    if high - mean > 1.25 * (mean - low) > 0:
        return f"{number(mean)} ({number(low)} to {number(high)})"
    return f"{number(mean)} ± {number((high - low) / 2)}"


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


def superscript(number: object) -> str:
    return str(number).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def scientific(value: float, digits: int = 6, least: float = 1e4) -> str:
    """As 2,500, or from `least` on as 2.5×10⁴."""
    if value == 0 or 1e-3 <= abs(value) < least:
        return f"{float(f'{value:.{digits}g}'):,.12g}".replace("-", "−")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    mantissa = f"{float(mantissa):g}".replace("-", "−")
    power = f"10{superscript(int(exponent))}"
    return power if mantissa == "1" else f"{mantissa}×{power}"
