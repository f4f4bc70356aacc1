"""What a session tells about its model, in ONNX Runtime's terms."""

from __future__ import annotations

from collections.abc import Mapping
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


def describe_tensor(tensor: TensorInfo, sizes: Mapping[str, int]) -> NodeArg:
    shape = [
        sizes.get(size, size) if isinstance(size, str) else size for size in tensor.shape or ()
    ]
    return NodeArg(tensor.name, type_string(tensor.element), shape)


def _read_fields(data: memoryview, message: slice) -> dict[int, slice]:
    """Where the last value of each field of a valid protobuf message lies."""
    fields = {}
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
        fields[key >> 3] = slice(start, position)
    return fields


def _read_varint(data: memoryview, start: int) -> tuple[int, int]:
    """The number, and where it ends."""
    end = start + 1
    while data[end - 1] >= 0x80:
        end += 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[start:end])), end


def read_header(data: memoryview, properties: dict[str, str]) -> ModelMetadata:
    """Reads the descriptive fields of an ONNX file, for which the compiler has no use."""
    model = _read_fields(data, slice(0, len(data)))
    graph = _read_fields(data, model[7])

    def text(fields: dict[int, slice], number: int) -> str:
        return bytes(data[fields.get(number, slice(0))]).decode(errors="backslashreplace")

    return ModelMetadata(
        properties,
        producer_name=text(model, 2),
        domain=text(model, 4),
        description=text(model, 6),
        graph_name=text(graph, 2),
        graph_description=text(graph, 10),
        version=_read_varint(data, model[5].start)[0] if 5 in model else ModelMetadata.version,
    )
