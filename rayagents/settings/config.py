"""Reading a TOML file of options."""

import tomllib
from pathlib import Path
from typing import Any

from rayagents.errors import BadInput
from rayagents.settings.table import ALL_SETTINGS

HINT = 'Lists take brackets and text takes quotes, as in players = [2, 4] and arms = "2M".'


def read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(f"Cannot read the config file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"The config file {path} must be saved as UTF-8, as TOML asks.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"The config file {path} is not valid TOML: {error}. {HINT}") from None
    if not table:
        raise BadInput(f"The config file {path} sets nothing. For the default sweep, give none.")
    for name, value in table.items():
        if isinstance(value, dict) and name not in ("names", "colours", "colors"):
            raise BadInput(f"{path} has a section [{name}]; put its keys at the top, without one.")
        for key in value.keys() & ALL_SETTINGS.keys() if isinstance(value, dict) else ():
            raise BadInput(f"In {path}, {key} comes under [{name}]; move it above that line.")

    return table
