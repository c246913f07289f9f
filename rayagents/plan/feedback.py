"""What an agent hears."""

import numpy as np

from rayagents.plan.words import FEEDBACK, FEEDBACK_WORDS, NOT_LISTENING, Bits, Floats

_unpack_feedback, _FLOAT64 = FEEDBACK.unpack_from, np.dtype(np.float64)


class Feedback:
    """What came of an agent's own plan."""

    __slots__ = ("_data",)

    def __init__(self, data: bytes):
        self._data = data

    def spanning(self, rounds: int, collisions: Bits | None, blocks: list[float]) -> Feedback:
        """The feedback of a longer plan that ended with this one, and so has its reward sums,
        unless it had them by `blocks`."""
        _, sums, _, stopped = _unpack_feedback(self._data)
        rewards = self._data[8 * FEEDBACK_WORDS : 8 * (FEEDBACK_WORDS + sums)]
        if blocks:
            sums, rewards = len(blocks), np.array(blocks).tobytes()
        counts = [rounds, sums, NOT_LISTENING if collisions is None else len(collisions), stopped]
        packed = b"" if collisions is None else np.packbits(collisions, bitorder="little").tobytes()
        return Feedback(np.array(counts, np.int64).tobytes() + rewards + packed)

    @property
    def rounds(self) -> int:
        """How long the plan ran."""
        return _unpack_feedback(self._data)[0]

    @property
    def stopped(self) -> bool:
        """Whether the plan met what it ran until, in its last round."""
        return bool(_unpack_feedback(self._data)[3])

    @property
    def rewards(self) -> Floats:
        """The sum of the rewards on each arm or, if the plan has a `block`, in each block."""
        if not (sums := _unpack_feedback(self._data)[1]):
            raise ValueError("the plan did not ask for rewards: give it rewards=True")
        return np.frombuffer(self._data, _FLOAT64, sums, 8 * FEEDBACK_WORDS)

    @property
    def collisions(self) -> Bits:
        """A bit for each round spent listening: 1 for a collision."""
        packed, bits = self.packed_collisions()
        return np.unpackbits(np.frombuffer(packed, np.uint8), count=bits, bitorder="little")

    def packed_collisions(self) -> tuple[bytes, int]:
        """The same bits, eight to a byte from the least significant, and how many there are."""
        _, sums, bits, _ = _unpack_feedback(self._data)
        if bits == NOT_LISTENING:
            raise ValueError("the plan did not ask for collisions: give its moves listen=True")
        return self._data[8 * (FEEDBACK_WORDS + sums) :], bits
