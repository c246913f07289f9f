"""The few sentences that open the page, each computed from the games."""

from collections import Counter
from collections.abc import Iterator

from rayagents.analysis.comparison import game_settings
from rayagents.analysis.study import Study
from rayagents.analysis.summary import CellGames
from rayagents.common.formatting import number, plural, with_interval
from rayagents.game.outcome import Status
from rayagents.output.report.tables import exponent
from rayagents.settings.labels import describe
from rayagents.settings.table import LETTERS

MAX_LAWS = 4
MEANINGS = {
    "senses draws": "sees an arm's draw even when it collides",
    "centralised": "is told its arm by one mind that sees everything",
    "shared clock": "knows the round at which it entered",
}


def findings(study: Study) -> list[str]:
    parts = (_laws, _costliest, _overtaking, _winner, _endings, left_out, _assumptions)
    return [sentence for part in parts for sentence in part(study)]


def _where(study: Study, cell: CellGames) -> str:
    return describe({n: v for n, v in cell.settings.items() if n in study.varied or n in LETTERS})


def _laws(study: Study) -> Iterator[str]:
    laws: dict[str, list[str]] = {}
    focus = game_settings(study.focus).items()
    # Each protocol's law on the games that the figures show comes first.
    for fit in sorted(study.fits, key=lambda fit: -len(focus & fit.settings.items())):
        if fit.measure == "comm_rounds":
            term = f"{LETTERS[fit.against]} to the power {exponent(fit)}"
            label = study.label(fit.settings) or fit.settings["protocol"]
            laws.setdefault(label, []).append(
                f"{term}, as K grows with M" if fit.arms_follow else term
            )
    for label, terms in list(laws.items())[:MAX_LAWS]:
        yield f"For {label}, communication rounds grow like {' and '.join(terms)}."
    if len(laws) > MAX_LAWS:
        yield f"The table of exponents has {plural(len(laws) - MAX_LAWS, 'more such law')}."


def _costliest(study: Study) -> Iterator[str]:
    cell = max(study.cells, key=lambda cell: cell.estimate("comm_rounds").mean)
    if not cell.estimate("comm_rounds").mean:
        cell = max(study.cells, key=lambda cell: cell.estimate("regret").mean)
        amount = with_interval(*cell.estimate("regret"))
        if len(study.cells) > 1:
            amount = f"at most {amount}"
        yield f"No round was spent communicating. Regret is {amount} ({_where(study, cell)})."
        return
    rounds, bits = with_interval(*cell.estimate("comm_rounds")), cell.estimate("comm_bits").mean
    regret = cell.estimate("regret").mean
    share = (
        f", and {cell.estimate('comm_regret').mean / regret:.0%} of its regret,"
        if regret > 0
        else ""
    )
    which = "The costliest cell" if len(study.cells) > 1 else "A game"
    yield (
        f"{which} ({_where(study, cell)}) spends {rounds} rounds{share} "
        f"on sending {number(bits)} bits."
    )


def _overtaking(study: Study) -> Iterator[str]:
    both = [cell for cell in study.cells if cell.talk_over_learning > 0]
    if len(both) < 2:
        return
    if not (over := [cell for cell in both if cell.talk_over_learning > 1]):
        yield "In no cell does communication cost more regret than exploration."
        return
    first = min(over, key=lambda cell: (cell.settings["players"], cell.settings["arms"]))
    yield (
        f"Communication costs more regret than exploration in {len(over):,} of "
        f"{plural(len(study.cells), 'cell')}, starting from {_where(study, first)}."
    )


def _winner(study: Study) -> Iterator[str]:
    rivals = [cell for cell in study.cells if game_settings(cell) == game_settings(study.focus)]
    if len(rivals) > 1:
        best, second, *_ = sorted(rivals, key=lambda cell: cell.estimate("regret").mean)
        games = game_settings(best)
        place = study.label(games) or describe({n: games[n] for n in ("players", "arms")})
        first, then = (
            f"{study.label(c.settings, list(games))} ({with_interval(*c.estimate('regret'))})"
            for c in (best, second)
        )
        yield f"At {place}, the least regret is that of {first}, followed by {then}."


def _endings(study: Study) -> Iterator[str]:
    counts = sum((Counter(cell.counts) for cell in study.cells), Counter[Status]())
    endings = {
        Status.COMMITTED: "committed to the best arms",
        Status.WRONG_ARMS: "committed to wrong arms",
        Status.UNCOMMITTED: "reached the horizon uncommitted",
        Status.INIT_FAILED: "failed to initialise",
        Status.NEVER_COMMITS: "were of protocols that never commit",
    }
    told = [f"{counts[status]:,} {ending}" for status, ending in endings.items() if counts[status]]
    if len(told) == 1 and counts.total() > 1:
        yield f"All {told[0].replace(' ', ' games ', 1)}."
    else:
        yield f"Of {plural(counts.total(), 'game')}, {', '.join(told)}."


def left_out(study: Study) -> Iterator[str]:
    reasons = Counter(cell.unfit for cell in study.cells)
    if cut := sum(bool(cell.cut_short) for cell in study.cells):
        yield (
            f"The horizon cut games short in {plural(cut, 'cell')}, and with them their "
            f"communication. The fits leave out the {plural(reasons['cut short'], 'cell')} where "
            "it cut more than a tenth. A longer --horizon may let them finish."
        )
    if reasons["M = K"]:
        cells = plural(reasons["M = K"], "cell")
        yield f"The fits leave out {cells} with M = K, where there is nothing to learn."


def _assumptions(study: Study) -> Iterator[str]:
    helped: dict[str, dict[str, None]] = {}
    for cell in study.cells:
        if assumptions := cell["assumptions"][0]:
            helped.setdefault(assumptions, {})[cell.settings["protocol"]] = None
    for assumptions, protocols in helped.items():
        meaning = " and ".join(MEANINGS.get(word, word) for word in assumptions.split(", "))
        yield f"An agent of {', '.join(protocols)} {meaning}."
