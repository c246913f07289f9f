"""Faults in the user's names, colours and order, found before anything is played or drawn."""

import re
from collections.abc import Collection, Iterator

from rayagents.analysis.naming import Look
from rayagents.catalogue.built_in import built_in
from rayagents.common.matplotlib_settings import FONT, import_matplotlib
from rayagents.errors import BadInput
from rayagents.settings.labels import split_spec

MAX_LISTED = 16


def check_look(look: Look) -> None:
    for flag, chosen in (("--names", look.names), ("--colours", look.colours)):
        for text in chosen.values():
            keys = re.findall(r",\s*([\w.:-]+)=", text)
            if any(key in built_in() or ".py:" in key for key in keys):
                raise BadInput(f"{text!r} seems to run on to another protocol. Repeat {flag}.")
    if look.colours:
        import_matplotlib()
        from matplotlib.colors import is_color_like

        for colour in look.colours.values():
            if not is_color_like(colour):
                raise BadInput(f"{colour!r} is no colour. Give a name such as teal, or #008080.")


def doubts(look: Look, specs: Collection[str]) -> Iterator[str]:
    """Sentences on what will not come out as the user meant, for these protocols."""
    known = {name for spec in specs for name in (spec, split_spec(spec)[0])}
    if unknown := [n for n in (*look.names, *look.colours, *look.legend_order) if n not in known]:
        yield (
            f"No protocol here is {unknown[0]}, so its name, colour or place is unused. "
            f"There are: {', '.join(list(specs)[:MAX_LISTED])}."
        )
    if missing := _missing_letters("".join(look.names.values())):
        yield f"The figures' font, {FONT}, has no {missing}, and will show boxes for them."


def _missing_letters(text: str) -> str:
    if text.isascii():
        return ""
    import_matplotlib()
    from matplotlib.font_manager import findfont, get_font

    letters = get_font(findfont(FONT)).get_charmap()
    return "".join(dict.fromkeys(c for c in text if ord(c) not in letters and c.isprintable()))
