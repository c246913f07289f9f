"""Reading the values of options, whether typed as text or given as Python or TOML values."""

import math
import re
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from rayagents.common.numbers import plain_value, real_number, whole_number
from rayagents.errors import BadInput, unknown
from rayagents.settings.values import ArmCount, Arrivals, Family, Rewards

MAX_ARMS = 4096
MAX_VARIANTS = 10_000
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
        # A comma before a word separates two specs, unless it is an option's name or in a list.
        specs += (
            re.split(r",\s*(?=[A-Za-z][\w.-]*\s*(?:[,:]|$))(?!nan|inf)(?![^\[]*\])", item)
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


def read_arrivals(spec: Any) -> Arrivals:
    name, colon, rest = str(spec).partition(":")
    kind = choice(name, "kind of arrivals", ("together", "at", "poisson"))
    items = comma_list(re.sub(r"\s*[-–]\s*", "-", rest), "--arrivals")
    if kind == "at" and 0 < len(items) <= MAX_ARMS:
        return Arrivals(kind, tuple(map(_read_stay, items)))
    if kind == "poisson" and len(items) == 2:
        gap, stay = (real_number(item, "Each number in poisson:GAP,STAY") for item in items)
        if not (1 <= gap <= MAX_HORIZON and 1 <= stay <= MAX_SCALE):
            raise BadInput(f"GAP and STAY in {spec} are in rounds, so must be at least 1.")
        return Arrivals(kind, mean_gap=gap, mean_stay=stay)
    if kind == "together" and not colon:
        return Arrivals(kind)
    raise BadInput(
        f"Cannot read --arrivals {str(spec)[:80]!r}. Write together, poisson:GAP,STAY, or for each "
        "agent an entry or entry-exit, as in at:0,1000,5000-20000."
    )


def _read_stay(text: str) -> tuple[int, int | None]:
    first, dash, last = text.partition("-")
    entry = whole_number(first or text, "An entry in --arrivals", 0, MAX_HORIZON)
    if not dash:
        return entry, None
    return entry, whole_number(last, f"The exit after entry {entry}", entry + 1, MAX_HORIZON)


FROM_AFAR = (
    "Run it on a node of the cluster, or send it there: "
    "ray job submit --working-dir . -- rayagents sweep --out /a/lasting/folder"
)


def read_address(value: Any) -> str:
    text = str(value).strip()
    if text.lower() in ("auto", "local"):
        return text.lower()
    match = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", text)
    if text.startswith(("ray://", "http://", "https://")):
        raise BadInput(f"A sweep cannot be driven through {text}. {FROM_AFAR}")
    if not match or not 0 < int(match[2]) < 65536:
        raise BadInput(f"A Ray address must be auto, local or HOST:PORT, not {text!r}.")
    return text


def read_shard(value: Any) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(value))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BadInput(f"--shard must be I/N, with I from 1 to N, as in 3/8; not {value!r}.")
    return int(match[1]), int(match[2])


def read_flag(value: Any, what: str) -> bool:
    return choice(value, f"value of {what}", ("true", "false")) == "true"


def expand_lists(spec: Any) -> list[Any]:
    """`name:beta=[1.5,2]` as a spec for each value, or for each combination of several lists."""
    if not isinstance(spec, str):
        return [spec]
    text_and_lists = re.split(r"(?<==)\s*\[([^\[\]]*)\](?=\s*(?:,|$))", spec)
    choices = [
        comma_list(piece, spec) if place % 2 else [piece]
        for place, piece in enumerate(text_and_lists)
    ]
    if not 0 < math.prod(map(len, choices)) <= MAX_VARIANTS:
        raise BadInput(f"The lists in {spec[:80]} must make from 1 to {MAX_VARIANTS:,} variants.")
    return list(map("".join, product(*choices)))


def protocol_specs(value: Any, _what: str = "") -> list[Any]:
    return [variant for spec in named_specs(value) for variant in expand_lists(spec)]


def assignments(value: Any, what: str) -> list[tuple[str, str]]:
    """A mapping, or texts like `sic-mmab=SIC` and `etc:m=9=ETC`, as pairs of a protocol and a
    text."""
    if isinstance(value, Mapping):
        return [(str(key), str(text)) for key, text in value.items()]
    pairs = []
    for item in map(str, several(value)):
        if not (
            match := re.fullmatch(r"([^=]+?(?::\w+=[^,=]*(?:,\w+=[^,=]*)*)?)=(.+)", item, re.S)
        ):
            raise BadInput(f"{what} takes PROTOCOL=VALUE, and {item!r} is not that.")
        pairs.append((match[1].strip(), match[2].strip()))
    return pairs
