"""How each protocol's talk grows, in a sentence that claims no more than the grid shows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rayagents.analysis.fits import AXES, Fit, fit_along
from rayagents.analysis.study import Study
from rayagents.analysis.summary import CellGames
from rayagents.common.formatting import scientific
from rayagents.settings.table import LETTERS

SYMBOLS = LETTERS | {"gap": "Δ"}
MAX_SLOPES = 7


def protocol_fits(study: Study) -> Iterator[tuple[str, list[Fit]]]:
    """For each protocol that talks, its communication rounds along each axis that was swept."""
    by_protocol: dict[tuple[str, str], list[CellGames]] = {}
    for cell in study.cells:
        by_protocol.setdefault(cell.protocol_and_version, []).append(cell)
    for cells in by_protocol.values():
        if fits := [fit for axis in AXES if (fit := fit_along(cells, "comm_rounds", axis))]:
            yield study.name(cells[0]), fits


def law_sentences(study: Study) -> Iterator[str]:
    for name, fits in protocol_fits(study):
        yield f"{name}: communication rounds {'; '.join(map(_clause, fits))}."


def _clause(fit: Fit) -> str:
    symbol = SYMBOLS[fit.against]
    if fit.against in ("horizon", "gap") and (factors := fit.factors("comm_rounds")):
        return f"are multiplied by {between(factors)} {span(fit)}"
    where = span(fit) + (", K growing with M" if fit.arms_follow else "")
    if fit.power_law:
        return f"grow like {symbol}^{exponent(fit)} {where}"
    if fit.saturated:
        return f"have the slope {local_slopes(fit)} in {symbol} {where}, too few sizes for a law"
    slopes = f"{local_slopes(fit)}{_turn(fit)}{_parts(fit)}"
    return f"follow no one power of {symbol}: {where} the local slopes are {slopes}"


def span(fit: Fit) -> str:
    start, end = (scientific(place, least=1e5) for place in fit.span)
    return f"from {SYMBOLS[fit.against]} = {start} to {end}"


def exponent(fit: Fit) -> str:
    mean, low, high = fit.exponent
    half = (high - low) / 2
    return (
        _decimals(mean, 2)
        if math.isnan(half) or half < 0.005
        else f"({_decimals(mean, 2)} ± {half:.2f})"
    )


def local_slopes(fit: Fit) -> str:
    """Of each step, with the range that the other settings give it."""
    steps = list(fit.local_slopes().values())
    words = []
    for slopes in steps:
        low, high = _decimals(min(slopes), 1), _decimals(max(slopes), 1)
        words.append(
            _decimals(float(np.mean(slopes)), 1)
            if np.ptp(slopes) < 0.1 or low == high
            else f"{low} to {high}"
        )
    then = ", then " if any(" to " in word for word in words) else ", "
    return then.join(words if len(words) <= MAX_SLOPES else [*words[:3], "…", *words[-3:]])


def _turn(fit: Fit) -> str:
    falling_from = None
    for (start, _), slopes in reversed(fit.local_slopes().items()):
        if max(slopes) >= 0:
            break
        falling_from = start
    return (
        f", so they fall from {SYMBOLS[fit.against]} = {falling_from:g} on" if falling_from else ""
    )


def _parts(fit: Fit) -> str:
    """Rounds of talk are the rounds in a phase times the phases, and only the first need be a
    power."""
    if not fit.lines[0][0][1].has("comm_phases"):
        return ""
    rounds, phases = fit.factors("rounds_a_phase"), fit.factors("comm_phases")
    if not phases or set(phases) == {1}:
        return ""
    return f" (in all, rounds a phase ×{between(rounds)} and phases ×{between(phases)})"


def between(factors: Sequence[float]) -> str:
    low, high = (scientific(factor, 2, 1e6) for factor in (min(factors), max(factors)))
    return low if low == high else f"{low} to {high}"


def _decimals(value: float, places: int) -> str:
    return f"{round(value, places) + 0:.{places}f}".replace("-", "−")
