"""The few sentences that open the page, each computed from the games."""

from collections import Counter
from collections.abc import Iterator

from rayagents.analysis.comparison import standings
from rayagents.analysis.study import Study
from rayagents.analysis.summary import CellGames, Unfit
from rayagents.common.formatting import number, plural, with_interval
from rayagents.game.outcome import Status
from rayagents.output.report.laws import law_sentences
from rayagents.settings.labels import code_name
from rayagents.settings.table import LETTERS

MAX_NAMED = 4
MEANINGS = {
    "senses draws": "sees an arm's draw even when it collides",
    "centralised": "is told its arm by one mind that sees everything",
    "shared clock": "knows the round at which it entered",
}


def findings(study: Study) -> list[str]:
    """The laws first, one sentence for each protocol."""
    parts = (law_sentences, _winner, _versions, _mixed_versions, _costliest, _overtaking, _sharing)
    return [
        sentence for part in (*parts, _endings, left_out, _assumptions) for sentence in part(study)
    ]


def headlines(study: Study, max_laws: int) -> list[str]:
    """What the terminal has room for."""
    laws = list(law_sentences(study))
    if len(laws) > max_laws:
        laws[max_laws:] = [
            f"The report says this of {plural(len(laws) - max_laws, 'more protocol')}."
        ]
    misplaced = [sentence for sentence in _assumptions(study) if "wrongly assumes" in sentence]
    versions = [*_versions(study), *_mixed_versions(study)]
    return [*laws, *_winner(study), *versions, *left_out(study), *misplaced]


def _where(study: Study, cell: CellGames) -> str:
    return study.describe(
        {n: v for n, v in cell.settings.items() if n in study.varied or n in LETTERS}
    )


def _mixed_versions(study: Study) -> Iterator[str]:
    by_code: dict[tuple[str, bool], set[frozenset[str]]] = {}
    for spec, versions in study.versions.items():
        by_code.setdefault(code_name(spec), set()).add(frozenset(versions))
    for name in dict.fromkeys(name for (name, _), sets in by_code.items() if len(sets) > 1):
        yield (
            f"The options of {name} were played by different versions of its code. "
            "Sweep them all again, or report with --protocol-version current."
        )


def _versions(study: Study) -> Iterator[str]:
    twice = {spec: versions for spec, versions in study.versions.items() if len(versions) > 1}
    for spec, versions in list(twice.items())[:MAX_NAMED]:
        current = study.current.get(spec)
        which = f"{current} is current" if current in versions else "none is current"
        yield f"{spec} has {len(versions)} versions here, which are never averaged; {which}."
    if twice:
        yield "To see only current versions, report with --protocol-version current."


def _sharing(study: Study) -> Iterator[str]:
    worst: dict[str, float] = {}
    for cell in study.cells:
        if (
            cell.settings["players"] > 1
            and cell.unevenness > 0
            and cell.unfit != Unfit.NOTHING_TO_LEARN
        ):
            worst[study.name(cell)] = max(worst.get(study.name(cell), 0), cell.unevenness)
    if worst:
        ordered = sorted(worst.items(), key=lambda item: item[1])
        ends = ordered if len(ordered) <= MAX_NAMED else [*ordered[: MAX_NAMED - 1], ordered[-1]]
        told = ", ".join(f"{number(ratio)} for {name}" for name, ratio in ends)
        yield f"The worst agent's regret, as a multiple of the average agent's, is at most {told}."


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
    rivals = [
        cell for cell in study.cells if "centralised" not in cell["assumptions"][0].split(", ")
    ]
    if not (table := standings(rivals)):
        return
    best = max(table, key=lambda standing: standing.wins)
    if best.contests == 1:
        where = f"at {study.describe({n: best.cell.settings[n] for n in LETTERS})}"
        clear = "clearly" if best.clear_wins else "but not clearly"
    else:
        where = f"in {best.wins:,} of the {best.contests:,} settings that it shares with others"
        clear = f"clearly in {best.clear_wins:,}"
    among = "Of the decentralised protocols, " if len(rivals) < len(study.cells) else ""
    sentence = f"{among}{study.name(best.cell)} has the least regret {where}, {clear}."
    ratios = [f"{study.name(one.cell)} {number(one.ratio)}" for one in table[:3] if one.ratio > 0]
    if len(ratios) > 1:
        sentence += f" Regret over the least, as a geometric mean: {', '.join(ratios)}."
    yield sentence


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
        sentence = (
            f"The horizon cut games short in {plural(cut, 'cell')}, and with them their talk."
        )
        if reasons[Unfit.CUT_SHORT]:
            cells = plural(reasons[Unfit.CUT_SHORT], "cell")
            sentence += f" The fits leave out the {cells} where it cut more than a tenth."
        yield f"{sentence} A longer --horizon may let them finish."
    if failed := reasons[Unfit.INIT_FAILED]:
        yield f"The fits leave out {plural(failed, 'cell')} where many failed to initialise."
    if reasons[Unfit.NOTHING_TO_LEARN]:
        cells = plural(reasons[Unfit.NOTHING_TO_LEARN], "cell")
        yield f"The fits leave out {cells} with M = K, where there is nothing to learn."


def _assumptions(study: Study) -> Iterator[str]:
    helped: dict[str, dict[str, None]] = {}
    for cell in study.cells:
        if assumptions := cell["assumptions"][0]:
            helped.setdefault(assumptions, {})[study.name(cell)] = None
    for assumptions, protocols in helped.items():
        meaning = " and ".join(MEANINGS.get(word, word) for word in assumptions.split(", "))
        yield f"An agent of {', '.join(protocols)} {meaning}."
