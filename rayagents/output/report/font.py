"""The figures' font, cut down to the usual letters.

Matplotlib cuts it down again for each PDF. From the whole font, that is half of a report's time.
"""

import tempfile
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

import matplotlib
from fontTools import subset
from matplotlib import font_manager

from rayagents.common.matplotlib_settings import FONT

CUT = f"{FONT} Cut"
USUAL_LETTERS = "".join(map(chr, range(32, 127))) + "±×÷·–−…Δμ⁰¹²³⁴⁵⁶⁷⁸⁹⁻"


def quick_font() -> AbstractContextManager[None]:
    """Any other letter comes from the whole font, and so looks the same."""
    register_font()
    return matplotlib.rc_context({"font.family": [CUT, FONT]})


@cache
def register_font() -> tempfile.TemporaryDirectory[str]:
    """The file lasts as long as this process."""
    options = subset.Options(layout_features=["kern"], notdef_outline=True)
    options.drop_tables += ["FFTM", "GSUB", "MATH"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=USUAL_LETTERS)
    folder = tempfile.TemporaryDirectory(prefix="rayagents-")
    path = Path(folder.name) / "cut.ttf"
    with subset.load_font(font_manager.findfont(FONT), options) as font:
        subsetter.subset(font)
        font.save(path)
    entry = font_manager.FontEntry(fname=str(path), name=CUT, size="scalable")
    font_manager.fontManager.ttflist.append(entry)
    return folder
