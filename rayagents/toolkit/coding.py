"""Numbers as bits, and back. Every message passes through here, so this is where speed is
bought."""

from functools import cache, lru_cache

import numpy as np

from rayagents.plan import Bits, Feedback, Floats, Ints, Moves, signal
from rayagents.plan.moves import signal_packed

FEW_NUMBERS = 100
"""Up to here, Python's own integers pack a message sooner than NumPy has got ready to."""
_SIGNED, _UNSIGNED, _OCTET = map(np.dtype, (np.int64, np.uint64, np.uint8))

_SEVEN_BYTES = bytes(7)
MAX_WIDTH = 56
"""The most bits in a number: it must lie within the 8 bytes from the one in which it starts."""


def encode(numbers: Ints, width: int) -> Bits:
    """Each number as `width` bits, least significant first. Each row becomes a row of bits."""
    if numbers.dtype.kind not in "iub":
        raise TypeError(f"only whole numbers can be sent, and these are {numbers.dtype}")
    unsigned = numbers.astype(_UNSIGNED, "C")  # negative numbers become too large
    if unsigned.item(unsigned.argmax()) >> width:
        raise ValueError(f"numbers from {numbers.min()} to {numbers.max()} do not fit {width} bits")
    bits = np.unpackbits(unsigned[..., None].view(_OCTET), -1, count=width, bitorder="little")
    return bits.reshape(*numbers.shape[:-1], -1)


def decode(feedback: Feedback, width: int) -> Ints:
    """The numbers that the collision bits spell, at `width` bits each."""
    packed, bits = feedback.packed_collisions()
    return unpack(packed, *(_small_places if bits < 1 << 16 else _large_places)(bits, width))


def unpack(packed: bytes, first_bytes: Ints, shifts: Ints, mask: Ints) -> Ints:
    """The numbers that start at some `places`."""
    word_at_each_byte = np.ndarray((len(packed),), _SIGNED, packed + _SEVEN_BYTES, 0, (1,))
    numbers = word_at_each_byte.take(first_bytes)
    numbers >>= shifts
    numbers &= mask
    return numbers


def pack(numbers: Ints, width: int) -> bytes:
    """The bits of `encode`, eight to a byte."""
    if numbers.size <= FEW_NUMBERS and numbers.dtype is _SIGNED:
        message = int.from_bytes(numbers.tobytes(), "little")  # 64 bits to a number, so far
        fitting, merges, size = _packing(numbers.size, width)
        if message & fitting == message:
            for lower_halves, gap in merges:
                lower = message & lower_halves
                message = lower | (message ^ lower) >> gap
            return message.to_bytes(size, "little")
    return np.packbits(encode(numbers, width), bitorder="little").tobytes()


@cache
def _packing(count: int, width: int) -> tuple[int, list[tuple[int, int]], int]:
    """The bits that numbers may use, how to close the gaps in pairs of them, then in pairs of
    pairs and so on, and the bytes that are left."""

    def mask(bits: int, every: int) -> int:
        return sum(((1 << bits) - 1) << start for start in range(0, 64 * count, every))

    sizes = [1 << step for step in range((count - 1).bit_length())]
    merges = [(mask(size * width, size * 128), size * (64 - width)) for size in sizes]
    return mask(min(width, 63), 64), merges, (count * width + 7) // 8


def send(home: int, to: Ints, numbers: Ints, width: int, listen: bool = False) -> Moves:
    """`signal(home, to, encode(numbers, width))`."""
    to, length = np.asarray(to, _SIGNED), numbers.shape[-1] * width
    if not length or not len(to) or numbers.shape[:-1] not in ((), to.shape):
        return signal(home, to, encode(numbers, width), listen=listen)
    packed = pack(numbers, width)
    return signal_packed(home, to.tobytes(), packed, length, numbers.size * width, listen)


def whole_numbers(numbers: Floats) -> Ints | None:
    """The same numbers as integers, if they all are whole."""
    whole = numbers.astype(_SIGNED)
    return whole if whole.astype(numbers.dtype).tobytes() == numbers.tobytes() else None


def column_sums(rows: Ints) -> Ints:
    """`rows.sum(axis=0)`, which on a small table spends most of its time getting ready."""
    return _ones(len(rows)).dot(rows) if rows.size < 1500 else np.add.reduce(rows)


@cache
def _ones(count: int) -> Ints:
    return np.ones(count, np.int64)


def places(bits: int, width: int) -> tuple[Ints, Ints, Ints]:
    """Where each number starts, as a byte and a bit in it, and the mask of its width."""
    if not 0 < width <= MAX_WIDTH or bits % width:
        raise ValueError(
            f"{bits} bits cannot be read as numbers of {width} bits, up to {MAX_WIDTH}"
        )
    starts = np.arange(0, bits, width)
    return starts >> 3, starts & 7, np.array((1 << width) - 1)


_small_places, _large_places = lru_cache(256)(places), lru_cache(2)(places)
