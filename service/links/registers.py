"""The Modbus map: a record's bits in one word, then a word for each number, then its text at a fixed place."""

import struct
from collections.abc import Sequence

from service.links.signals import Inputs, Outputs, Result, Status

INPUTS_AT, OUTPUTS_AT = 0, 100
TEXT_OFFSET, TEXT_WORDS = 16, 32
BLOCK_WORDS = TEXT_OFFSET + TEXT_WORDS

Signal = bool | int | str
_TEXT = struct.Struct(f">{TEXT_WORDS}H")


def to_words(signals: Sequence[Signal]) -> list[int]:
    bits = [signal for signal in signals if isinstance(signal, bool)]
    numbers = [signal for signal in signals if type(signal) is int]
    text = str(signals[-1]).encode()[: _TEXT.size].ljust(_TEXT.size, b"\0")
    head = [sum(bit << position for position, bit in enumerate(bits)), *numbers]
    return [*head, *[0] * (TEXT_OFFSET - len(head)), *_TEXT.unpack(text)]


def to_inputs(words: Sequence[int]) -> Inputs:
    return Inputs._make(_from_words(words, Inputs()))


def to_outputs(words: Sequence[int]) -> Outputs:
    signals = _from_words(words, (*Status(), *Result()))
    return Outputs(Status._make(signals[: len(Status._fields)]), Result._make(signals[len(Status._fields) :]))


def _from_words(words: Sequence[int], template: Sequence[Signal]) -> list[Signal]:
    bits = [bool(words[0] >> position & 1) for position in range(sum(isinstance(one, bool) for one in template))]
    text = _TEXT.pack(*words[TEXT_OFFSET:BLOCK_WORDS]).partition(b"\0")[0]
    # Bytes that are not UTF-8 stay recognisable, so that such an id is refused and never taken for another.
    return [*bits, *words[1 : len(template) - len(bits)], text.decode(errors="surrogateescape")]
