"""Reading the values of options, whether typed as text or given as Python or TOML values."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import Any

from rayagents.common.numbers import plain_value, real_number, whole_number
from rayagents.errors import BadInput, unknown
from rayagents.settings.values import ArmCount, Family, Means, Rewards

MAX_ARMS = 4096
MAX_HORIZON = 10**15
MAX_TRIALS = 4096
"""Of a binomial reward: times the longest horizon, it still fits in 63 bits."""
MAX_SCALE = 1e100
"""Of a mean or a σ, so that sums and squares of rewards stay finite."""

SEPARATOR = r"[,;]|(?<=[\d.Mm])\s+(?=-?[\d.])"
BRACKETS = "[](){}"


def several(value: Any) -> list[Any]:
    """The items of a list, or the one value that is not a list."""
    value = plain_value(value)
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)
    return list(map(plain_value, value)) if is_list else [value]


def comma_list(value: Any, what: str) -> list[str]:
    """Semicolons separate too, as do spaces between numbers, and brackets may enclose it all."""
    items = []
    for text in map(str, several(value)):
        if re.search(r"\d[, ]0\d\d(?![\d.])", text):
            grouped = re.sub("[, ]", "_", text.strip())
            raise BadInput(f"In {what}, commas and spaces separate values: write {grouped}.")
        items += re.split(SEPARATOR, text.strip().strip(BRACKETS))
    return [item.strip() for item in items if item.strip()]


def horizon_list(value: Any, what: str) -> list[str]:
    items = comma_list(value, what)
    for text in map(str, several(value)):
        if re.fullmatch(r"\d([, ]\d{3})+", text := text.strip()):
            one, two = (re.sub("[, ]", mark, text) for mark in ("_", ", "))
            raise BadInput(f"{what} {text} may be one number or a list: write {one} or '{two}'.")
    return items


def named_specs(value: Any, _what: str = "") -> list[Any]:
    """Several specs, which may also come as one comma list where that can mean nothing else."""
    specs = []
    for item in several(value):
        is_list = isinstance(item, str) and not re.search(r"[/\\]", item)
        # A comma before a word separates two specs, unless the word is an option's name.
        specs += (
            re.split(r",\s*(?=[A-Za-z][\w.-]*\s*(?:[,:]|$))(?!nan|inf)", item)
            if is_list
            else [item]
        )
    return specs


def choice(value: Any, what: str, choices: Iterable[str]) -> str:
    if (text := str(value).strip().lower()) not in choices:
        raise unknown(what, str(value), choices)
    return text


def read_arms(text: str) -> ArmCount:
    if match := re.fullmatch(r"(\d*)\s*\*?\s*M", text, re.IGNORECASE):
        return ArmCount(whole_number(match[1] or 1, "The multiple of M in --arms"), True)
    return ArmCount(whole_number(text, "--arms", most=MAX_ARMS))


def means_specs(value: Any, _what: str = "") -> list[Any]:
    """A list of numbers is one spec; any other list holds several."""
    items = several(value)
    return (
        [items] if items and all(isinstance(item, Real) for item in items) else named_specs(items)
    )


def read_means(spec: Any) -> Means:
    text = ",".join(map(str, several(spec))).strip().lower().strip(BRACKETS)
    family, _, rest = (part.strip() for part in text.partition(":"))
    if not re.fullmatch(r"[a-z]+", family) or family in ("nan", "inf"):
        family, rest = "list", text
    elif family not in (shapes := {"gap": "gap:D", "linear": "linear:FIRST,LAST", "uniform": ""}):
        raise unknown("family of means", family, shapes)
    if re.search(r"\d,\d", rest) and re.search(r"[;\s]\d+,\d", rest) and "." not in rest:
        raise BadInput(f"Write --means {text!r} with points for decimals.")
    items = [item for item in re.split(SEPARATOR, rest.strip(BRACKETS)) if item.strip()]
    numbers = tuple(real_number(item, "Each number in --means") for item in items)

    if len(numbers) != {"gap": 1, "linear": 2, "uniform": 0}.get(family, len(numbers) or 1):
        raise BadInput(
            f"Cannot read --means {text!r}. Write gap:D, linear:FIRST,LAST, uniform, "
            "or a list such as 0.9,0.5,0.1, with points for decimals. "
            "To sweep several, repeat --means."
        )
    if len(numbers) > MAX_ARMS:
        raise BadInput(f"--means lists {len(numbers):,} arms, and the limit is {MAX_ARMS:,}.")
    if family == "gap" and numbers[0] < 0:
        raise BadInput(f"The gap in --means {text} cannot be negative.")
    if any(abs(number) > MAX_SCALE for number in numbers):
        raise BadInput(f"The numbers in --means must be at most {MAX_SCALE:g} in size.")
    return Means(family, numbers)


def read_rewards(spec: Any) -> Rewards:
    name, colon, text = str(spec).partition(":")
    family = Family[choice(name, "kind of rewards", [f.name.lower() for f in Family]).upper()]
    if family == Family.BINOMIAL:
        return Rewards(family, float(whole_number(text, "N in binomial:N", most=MAX_TRIALS)))
    if family == Family.GAUSSIAN:
        if not 0 < (sigma := real_number(text, "SIGMA in gaussian:SIGMA")) <= MAX_SCALE:
            raise BadInput(f"SIGMA must be above 0 and at most {MAX_SCALE:g}, not {text}.")
        return Rewards(family, sigma)
    if colon:
        raise BadInput(f"{family.name.lower()} rewards take no parameter, but got {text!r}.")
    return Rewards(family)


def read_address(value: Any) -> str:
    text = str(value).strip()
    if text.lower() in ("auto", "local"):
        return text.lower()
    match = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", text)
    if not match or not 0 < int(match[2]) < 65536:
        raise BadInput(f"A Ray address must be auto, local or HOST:PORT, not {text!r}.")
    return text


def read_flag(value: Any, what: str) -> bool:
    return choice(value, f"value of {what}", ("true", "false")) == "true"
