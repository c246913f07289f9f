"""Every setting, once.

The command line with its help and defaults, config keys, Python's keywords, a game's id, the
columns and the report's filters all follow from the fields of `Instance` and `Settings`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rayagents.common.files import read_path
from rayagents.common.numbers import whole_number
from rayagents.settings import specs
from rayagents.settings.means import means_specs, read_means
from rayagents.settings.specs import choice
from rayagents.settings.values import Arrivals, Means, Rewards

ENGINES = ("auto", "actors", "packed", "local", "lockstep")
MAX_GAMES = 10_000_000


class Setting(NamedTuple):
    metavar: str | None
    """None for a flag, which takes no value."""
    help: str
    default: str | None
    """As it would be typed. Games stored before a setting existed are given its default."""
    read: Callable[[Any], Any]
    """Reads one value, given as text or as a Python or TOML value."""
    split: Callable[[Any, str], Iterable[Any]] | None = specs.comma_list
    """Splits what was given into values; None for a setting that takes only one."""
    letter: str | None = None
    """The field's symbol for it, which is also its short flag."""
    default_note: str = ""
    always_named: bool = False
    """Whether the name of a cell gives it even at its default."""


def setting(*arguments: Any, **keywords: Any) -> Any:
    return field(metadata={"setting": Setting(*arguments, **keywords)})


@dataclass(frozen=True)
class Instance:
    """Everything that decides a game but the protocol and the run. Each field is a column: a
    whole number, or else the text of its value. A sweep takes several values of each."""

    players: int = setting(
        "LIST",
        "Numbers of agents.",
        "2,4,8,16",
        partial(whole_number, what="--players", most=specs.MAX_ARMS),
        letter="M",
        default_note="; 1 for a single-agent protocol",
        always_named=True,
    )
    arms: int = setting(
        "LIST",
        "Numbers of arms; 2M is twice the players.",
        "20,40,80",
        specs.read_arms,
        letter="K",
        always_named=True,
    )
    horizon: int = setting(
        "LIST",
        "Rounds in a game, as 1e8 or 100_000.",
        "1e8",
        partial(whole_number, what="--horizon", most=specs.MAX_HORIZON),
        split=specs.horizon_list,
        letter="T",
        always_named=True,
    )
    means: Means = setting(
        "SPEC",
        "gap:D or gap:D,D, linear:FIRST,LAST, uniform, uniform:LOW,HIGH, a list such as "
        "0.9,0.5,0.1, "
        "matrix:ROW/ROW with a row for each agent, matrix:uniform, or file:PATH.",
        "gap:0.1",
        read_means,
        split=means_specs,
        always_named=True,
    )
    order: str = setting(
        "ORDER",
        "Of the arms: shuffled for each run, or given.",
        "shuffled",
        partial(choice, what="order", choices=("shuffled", "given")),
    )
    rewards: Rewards = setting(
        "SPEC",
        "bernoulli, constant, binomial:N or gaussian:SIGMA.",
        "bernoulli",
        specs.read_rewards,
        always_named=True,
    )
    seed: int = setting("N", "The root seed.", "0", partial(whole_number, what="--seed", least=0))
    sensing: str = setting(
        "KIND",
        "What an agent senses besides its reward: collisions, or none.",
        "collisions",
        partial(choice, what="sensing", choices=("collisions", "none")),
    )
    arrivals: Arrivals = setting(
        "SPEC",
        "together; at:0,1000,5000-20000, an entry or entry-exit for each agent; or "
        "poisson:GAP,STAY, the mean rounds between arrivals and of a stay.",
        "together",
        specs.read_arrivals,
        split=specs.named_specs,
    )


@dataclass(frozen=True)
class Settings:
    """What a sweep was asked for."""

    grid: Mapping[str, tuple[Any, ...]]
    """The values given for fields of `Instance`. The others take their defaults."""

    protocol: tuple[Any, ...] = setting(
        "SPEC",
        "NAME, FILE.py:NAME or MODULE:NAME, then any :key=value,key=[value,value].",
        "sic-mmab",
        lambda spec: spec,  # the catalogue finds it, once the rest has been read
        split=specs.protocol_specs,
        always_named=True,
    )
    runs: int = setting(
        "N",
        "Games in each cell.",
        "20",
        partial(whole_number, what="--runs", most=MAX_GAMES),
        split=None,
    )
    engine: str = setting(
        "ENGINE",
        f"One of {', '.join(ENGINES)}. It never changes a result.",
        "auto",
        partial(choice, what="engine", choices=ENGINES),
        split=None,
    )
    address: str | None = setting(
        "ADDRESS",
        "A Ray cluster: auto or HOST:PORT.",
        None,
        specs.read_address,
        split=None,
        default_note="RAY_ADDRESS, else an embedded Ray",
    )
    out: Path = setting(
        "DIR", "The results folder.", "results", partial(read_path, what="--out"), split=None
    )
    shard: tuple[int, int] | None = setting(
        "I/N",
        "Play only the I-th of N equal shares, from 1, into OUT/shards. See merge.",
        None,
        specs.read_shard,
        split=None,
    )
    dry_run: bool = setting(
        None,
        "List the work, and stop.",
        "false",
        partial(specs.read_flag, what="dry_run"),
        split=None,
    )
    no_report: bool = setting(
        None,
        "Collect games without drawing.",
        "false",
        partial(specs.read_flag, what="no_report"),
        split=None,
    )
    names: tuple[tuple[str, str], ...] | None = setting(
        "PROTOCOL=NAME", "What figures and tables call a protocol.", None, tuple, specs.assignments
    )
    colours: tuple[tuple[str, str], ...] | None = setting(
        "PROTOCOL=COLOUR", "As Matplotlib names them.", None, tuple, specs.assignments
    )
    legend_order: tuple[str, ...] | None = setting(
        "LIST", "Protocols to put first in figures and tables.", None, str, specs.protocol_specs
    )
    band: str = setting(
        "KIND",
        "What figures draw: interval, a mean's 95%; or quantiles, the median within 10% and 90%.",
        "interval",
        partial(choice, what="band", choices=("interval", "quantiles")),
        split=None,
    )


def _entries(table: type) -> dict[str, Setting]:
    return {entry.name: entry.metadata["setting"] for entry in fields(table) if entry.metadata}


GAME_SETTINGS = _entries(Instance)
ALL_SETTINGS = GAME_SETTINGS | _entries(Settings)

COLUMN_TYPES: dict[str, type] = {"protocol": str, "protocol_version": str}
COLUMN_TYPES |= {entry.name: int if entry.type is int else str for entry in fields(Instance)}
"""The columns that tell one cell from another."""

ONE_GAME = [*GAME_SETTINGS, "protocol"]
FILTERS = [*ONE_GAME, "runs"]
LOOK = ["names", "colours", "legend_order", "band"]
LETTERS = {name: entry.letter for name, entry in GAME_SETTINGS.items() if entry.letter}
BY_LETTER = {letter: name for name, letter in LETTERS.items()}
KINDS = [name for name in GAME_SETTINGS if name not in LETTERS]
"""The settings that make a kind of game, as opposed to its size."""
