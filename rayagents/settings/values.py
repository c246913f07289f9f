"""The values of those settings that are more than a number or a word."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import batched
from typing import NamedTuple


def spell(number: float) -> str:
    """The one way that a number is written in a spec."""
    return repr(number + 0).removesuffix(".0")  # adding 0 makes -0.0 into 0.0


@dataclass(frozen=True)
class Means:
    """A family of means: `gap`, `linear`, `uniform`, a `list` of them, or a `matrix`.

    A matrix has its rows one after another, or no numbers if it is drawn uniformly.
    """

    family: str
    numbers: tuple[float, ...] = ()
    rows: int = 1

    def __str__(self) -> str:
        return self._spelling

    @cached_property
    def _spelling(self) -> str:
        words = list(map(spell, self.numbers))
        if self.family == "matrix":
            rows = map(",".join, batched(words, self.arms or 1, strict=False))
            return f"matrix:{'/'.join(rows) or 'uniform'}"
        numbers = ",".join(words)
        return numbers if self.family == "list" else f"{self.family}:{numbers}".rstrip(":")

    @property
    def arms(self) -> int | None:
        """K, if the means set it."""
        listed = self.family in ("list", "matrix") and self.numbers
        return len(self.numbers) // self.rows if listed else None

    @property
    def players(self) -> int | None:
        """M, if the means set it."""
        return self.rows if self.family == "matrix" and self.numbers else None

    @property
    def is_random(self) -> bool:
        return self.family == "uniform" or not self.numbers

    @cached_property
    def bounded(self) -> bool:
        """Whether every mean lies in [0, 1]. That is so for a gap exactly if the gap does."""
        return all(0 <= number <= 1 for number in self.numbers)

    @cached_property
    def differ_by_agent(self) -> bool:
        first_row = self.numbers[: self.arms]
        return self.family == "matrix" and (self.is_random or self.numbers != first_row * self.rows)


@dataclass(frozen=True)
class Arrivals:
    """`together`, `at` given rounds, or `poisson`."""

    kind: str
    stays: tuple[tuple[int, int | None], ...] = ()
    """For `at`: each agent's entry, and its exit if it has one."""
    mean_gap: float = 0
    mean_stay: float = 0

    def __str__(self) -> str:
        if self.kind == "at":
            stays = (str(entry) if end is None else f"{entry}-{end}" for entry, end in self.stays)
            return f"at:{','.join(stays)}"
        rates = f":{spell(self.mean_gap)},{spell(self.mean_stay)}"
        return f"poisson{rates}" if self.kind == "poisson" else self.kind

    @property
    def players(self) -> int | None:
        """M, if the arrivals set it."""
        return len(self.stays) or None

    @property
    def start_together(self) -> bool:
        return self.kind != "poisson" and len({entry for entry, _ in self.stays}) <= 1

    def some_leave(self, horizon: int) -> bool:
        return self.kind == "poisson" or any(end and end < horizon for _, end in self.stays)


class Family(IntEnum):
    BERNOULLI = 0
    CONSTANT = 1
    BINOMIAL = 2
    GAUSSIAN = 3


class Rewards(NamedTuple):
    """How rewards scatter about their mean. `parameter` is a binomial's N or a Gaussian's σ."""

    family: Family
    parameter: float = 0.0

    def __str__(self) -> str:
        name = self.family.name.lower()
        return f"{name}:{spell(self.parameter)}" if self.parameter else name


class ArmCount(NamedTuple):
    """So many arms, or so many for each player."""

    number: int
    per_player: bool = False

    def __str__(self) -> str:
        return f"{self.number}M" if self.per_player else str(self.number)

    def given(self, players: int) -> int:
        return self.number * players if self.per_player else self.number
