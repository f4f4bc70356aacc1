"""What a session tells about its model, in ONNX Runtime's terms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sennit import TensorInfo

#: For each element type, its number and its name in `onnx.TensorProto.DataType`.
ONNX_TYPES = {
    "f32": (1, "float"),
    "u8": (2, "uint8"),
    "i8": (3, "int8"),
    "u16": (4, "uint16"),
    "i16": (5, "int16"),
    "i32": (6, "int32"),
    "i64": (7, "int64"),
    "bool": (9, "bool"),
    "f16": (10, "float16"),
    "f64": (11, "double"),
    "u32": (12, "uint32"),
    "u64": (13, "uint64"),
    "bf16": (16, "bfloat16"),
    "f8e4m3": (17, "float8e4m3fn"),
    "f8e5m2": (19, "float8e5m2"),
}


@dataclass
class NodeArg:
    name: str
    #: Such as "tensor(float)".
    type: str
    #: An open size is its name, or None.
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    custom_metadata_map: dict[str, str]
    producer_name: str = ""
    domain: str = ""
    description: str = ""
    graph_name: str = ""
    graph_description: str = ""
    #: ONNX Runtime's value for a model that has none.
    version: int = 2**63 - 1


def type_string(element: str) -> str:
    return f"tensor({ONNX_TYPES[element][1]})"


def describe_tensor(tensor: TensorInfo) -> NodeArg:
    return NodeArg(tensor.name, type_string(tensor.element), list(tensor.shape or ()))


def _walk(data: memoryview, message: slice) -> Iterator[tuple[int, slice]]:
    """The number of each field of a valid protobuf message, and where its value lies."""
    position = message.start
    while position < message.stop:
        key, start = _read_varint(data, position)
        wire_type = key & 7
        if wire_type == 0:
            _, position = _read_varint(data, start)
        elif wire_type == 2:
            length, start = _read_varint(data, start)
            position = start + length
        else:
            position = start + (8 if wire_type == 1 else 4)
        yield key >> 3, slice(start, position)


def _find_all(data: memoryview, message: slice, *path: int) -> list[slice]:
    found = [message]
    for wanted in path:
        found = [value for each in found for number, value in _walk(data, each) if number == wanted]
    return found


def _text(data: memoryview, message: slice, number: int) -> str:
    value = dict(_walk(data, message)).get(number, slice(0))
    return bytes(data[value]).decode(errors="backslashreplace")


def _read_varint(data: memoryview, start: int) -> tuple[int, int]:
    """The number, and where it ends."""
    end = start + 1
    while data[end - 1] >= 0x80:
        end += 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[start:end])), end


def read_header(data: memoryview, properties: dict[str, str]) -> ModelMetadata:
    """Reads the descriptive fields of an ONNX file, for which the compiler has no use."""
    whole = slice(0, len(data))
    model = dict(_walk(data, whole))
    return ModelMetadata(
        properties,
        producer_name=_text(data, whole, 2),
        domain=_text(data, whole, 4),
        description=_text(data, whole, 6),
        graph_name=_text(data, model[7], 2),
        graph_description=_text(data, model[7], 10),
        version=_read_varint(data, model[5].start)[0] if 5 in model else ModelMetadata.version,
    )


def read_denotations(data: memoryview) -> dict[str, list[str]]:
    """By input, what each of its axes denotes, in lower case."""
    return {
        _text(data, declared, 1): [
            _text(data, axis, 3).lower() for axis in _find_all(data, declared, 2, 1, 2, 1)
        ]
        for declared in _find_all(data, slice(0, len(data)), 7, 11)
    }
