"""Each agent's random stream, as compiled code takes it: by its address."""

import ctypes

import numpy as np

_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Streams:
    def __init__(self, seeds: list[int]):
        self._generators = list(map(np.random.PCG64, seeds))
        self.addresses = np.array(list(map(_address, self._generators)), np.int64)
        """For `stream_at`. They hold only while this object lives."""

    def renew(self, agent: int, seed: int) -> None:
        self._generators[agent] = np.random.PCG64(seed)
        self.addresses[agent] = _address(self._generators[agent])


def _address(generator: np.random.BitGenerator) -> int:
    return _pointer_in(generator.capsule, b"BitGenerator")
