"""Carrying a user's protocol to workers that cannot see its file."""

import io
import marshal
import pickle
from types import CodeType
from typing import Any

import cloudpickle

from rayagents.catalogue.protocol import Protocol
from rayagents.errors import BadInput


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        # cloudpickle drops the name of the code's file, which a fault's message must give.
        if isinstance(thing, CodeType):
            return marshal.loads, (marshal.dumps(thing),)
        return super().reducer_override(thing)


def pickled(thing: Any) -> bytes:
    _Pickler(buffer := io.BytesIO()).dump(thing)
    return buffer.getvalue()


def check_it_travels(protocol: Protocol) -> None:
    try:
        pickled(protocol)
    except (pickle.PicklingError, TypeError) as error:
        raise BadInput(
            f"{protocol} refers to something that cannot go to a worker: {error}."
        ) from None
