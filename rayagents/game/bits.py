"""Masks of consecutive rounds, one bit a round, and their packing into words."""

from rayagents.jit import kernel
from rayagents.plan import Ints

MASK_ROUNDS = 62
"""The rounds in one mask: few enough that a signed word never overflows."""


@kernel
def ones(count: int) -> int:
    return (1 << count) - 1


@kernel
def words_for(bits: int) -> int:
    return (bits + 63) >> 6


@kernel
def read_bits(words: Ints, position: int, count: int) -> int:
    word, shift = position >> 6, position & 63
    mask = words[word] >> shift
    if shift + count > 64:
        mask = (mask & ones(64 - shift)) | (words[word + 1] << (64 - shift))
    return mask & ones(count)


@kernel
def set_bits(words: Ints, position: int, mask: int) -> None:
    word, shift = position >> 6, position & 63
    words[word] |= mask << shift
    if shift and mask >> (64 - shift):
        words[word + 1] |= mask >> (64 - shift)
