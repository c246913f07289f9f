"""The values of those settings that are more than a number or a word."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple


def spell(number: float) -> str:
    """The one way that a number is written in a spec."""
    return repr(number + 0).removesuffix(".0")  # adding 0 makes -0.0 into 0.0


@dataclass(frozen=True)
class Means:
    """A family of arm means: `gap`, `linear`, `uniform`, or a `list` of them."""

    family: str
    numbers: tuple[float, ...] = ()

    def __str__(self) -> str:
        numbers = ",".join(map(spell, self.numbers))
        return numbers if self.family == "list" else f"{self.family}:{numbers}".rstrip(":")

    @property
    def bounded(self) -> bool:
        """Whether every mean lies in [0, 1]. That is so for a gap exactly if the gap does."""
        return all(0 <= number <= 1 for number in self.numbers)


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
