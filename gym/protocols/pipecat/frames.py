"""Pipecat's protobuf frames. The schema is five flat messages, too few to be worth a protobuf runtime."""

from collections.abc import Iterator
from dataclasses import dataclass

_TEXT, _AUDIO, _MESSAGE, _INTERRUPTION = 1, 2, 4, 5
"""The field of Pipecat's Frame message that holds each kind."""
_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
"""The length of a value in protobuf's other two wire types."""


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Audio:
    pcm: bytes
    """16-bit little-endian samples. A bot with `add_wav_header` puts a WAV header before each chunk."""
    rate: int
    channels: int = 1


@dataclass(frozen=True, slots=True)
class Message:
    json: str
    """An RTVI message."""


@dataclass(frozen=True, slots=True)
class Interruption:
    """Audio that has not been played yet is to be dropped."""


Frame = Text | Audio | Message | Interruption


def encode(frame: Frame) -> bytes:
    match frame:
        case Text():
            return _field(_TEXT, _field(3, frame.text.encode()))
        case Audio():
            return _field(_AUDIO, _field(3, frame.pcm) + _field(4, frame.rate) + _field(5, frame.channels))
        case Message():
            return _field(_MESSAGE, _field(1, frame.json.encode()))
        case Interruption():
            return _field(_INTERRUPTION, b"")


def decode(data: bytes) -> Frame | None:
    """Read a frame; None if the gym has no use for its kind. Raises ValueError for what is not a frame."""
    for kind, body in _fields(data):
        if not isinstance(body, bytes):
            raise ValueError("it is not a Pipecat frame")
        fields = list(_fields(body))
        blobs = {number: value for number, value in fields if isinstance(value, bytes)}
        numbers = {number: value for number, value in fields if isinstance(value, int)}
        if kind == _TEXT:
            return Text(blobs.get(3, b"").decode())
        if kind == _AUDIO:
            return Audio(blobs.get(3, b""), numbers.get(4, 0), numbers.get(5, 1))
        if kind == _MESSAGE:
            return Message(blobs.get(1, b"").decode())
        if kind == _INTERRUPTION:
            return Interruption()
    return None


def _field(number: int, value: bytes | int) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    return _varint(number << 3 | _BYTES) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    written = bytearray()
    while value > 0x7F:
        written.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*written, value])


def _fields(data: bytes) -> Iterator[tuple[int, bytes | int]]:
    """The number and the value of each field of a protobuf message."""
    offset = 0
    while offset < len(data):
        key, offset = _read_varint(data, offset)
        number, wire_type = key >> 3, key & 7
        if not number or wire_type not in (_VARINT, _BYTES, *_FIXED_SIZES):
            raise ValueError("it is not protobuf")
        if wire_type == _VARINT:
            value, offset = _read_varint(data, offset)
            yield number, value
            continue
        if wire_type == _BYTES:
            size, offset = _read_varint(data, offset)
        else:
            size = _FIXED_SIZES[wire_type]
        if offset + size > len(data):
            raise ValueError("it is cut short")
        yield number, data[offset : offset + size]
        offset += size


def _read_varint(data: bytes, offset: int) -> tuple[int, int]:
    """The number that begins at this offset, and the offset after it."""
    value = 0
    for index, byte in enumerate(data[offset : offset + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, offset + index + 1
    raise ValueError("it is cut short")
