"""A protocol's colour and marker, which are the same in every figure.

The palette is Okabe and Ito's, then Paul Tol's muted one. Colour is never the only cue.
"""

import zlib
from typing import Any

from matplotlib.colors import to_hex, to_rgb

from rayagents.analysis.study import Study
from rayagents.settings.labels import split_spec

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PINK, YELLOW, GREY = "#56B4E9", "#CC79A7", "#F0E442", "#666666"
MUTED = ("#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#661100", "#117733", "#CC6677")
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, "#000000", "#999999", *MUTED)
MARKERS = "osD^vP<X>ph*8Hd1"

USUAL = (
    ("sic-mmab", "beacon"),
    ("sic-leader", "m-etc-elim"),
    ("sic-allreduce", "dyn-mmab"),
    ("dpe1", "dynamic-chairs"),
    ("mctopm", "ec-sic"),
    ("selfish",),
    ("dispatch",),
    ("central-ts",),
    ("sic-mmab-authors",),
    ("sic-adaptive", "selfish-randomized"),
    ("sic-etc",),
    ("randtopm", "etc"),
    ("rhorand",),
    ("musical-chairs",),
)
"""Who has each colour, unless it is taken. Any other protocol starts from a hash of its name."""


def protocol_look(study: Study, spec: str, version: str) -> dict[str, Any]:
    """Variants and versions of a protocol have shades of its colour, and markers of their own."""
    name = split_spec(spec)[0]
    number = _numbers(study)[name]
    colour = study.look.colours.get(name, COLOURS[number % len(COLOURS)])
    variants = [
        (s, v) for s in study.versions if split_spec(s)[0] == name for v in study.versions[s]
    ]
    place = variants.index((spec, version)) if (spec, version) in variants else 0
    if spec in study.look.colours and spec != name:
        colour = study.look.colours[spec]
    elif place:
        white = 0.65 * place / len(variants)
        red, green, blue = (part + white * (1 - part) for part in to_rgb(colour))
        colour = to_hex((red, green, blue))
    return {"color": colour, "marker": MARKERS[(number + place) % len(MARKERS)]}


def _numbers(study: Study) -> dict[str, int]:
    usual = {name: (turn, n) for n, names in enumerate(USUAL) for turn, name in enumerate(names)}
    names, numbers = {split_spec(spec)[0] for spec in study.versions}, dict[str, int]()
    for name in sorted(names, key=lambda name: (usual.get(name, (9,)), name)):
        number = usual[name][1] if name in usual else zlib.crc32(name.encode()) % len(COLOURS)
        free = (n % len(COLOURS) for n in range(number, number + len(COLOURS)))
        numbers[name] = next((n for n in free if n not in numbers.values()), number)
    return numbers
