"""`OrtValue` and `IOBinding`: tensors in the CPU's memory that runs use where they are."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from sennit._arrays import Array, dtype_of, element_of
from sennit.ort._errors import InvalidArgument
from sennit.ort._metadata import ONNX_TYPES, type_string

if TYPE_CHECKING:
    from sennit.ort._session import InferenceSession


def _require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise InvalidArgument(f"expected a tensor on the device 'cpu', but got '{device_type}'")


def _dtype(element_type: DTypeLike | int) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    for element, (number, _) in ONNX_TYPES.items():
        if number == element_type:
            return dtype_of(element)
    raise InvalidArgument(f"Sennit has no elements of the ONNX type {element_type}")


def _array_at(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> Array:
    """As in ONNX Runtime, the caller keeps the memory alive."""
    dtype = _dtype(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return np.empty(shape, dtype)
    if not address:
        raise InvalidArgument("the buffer's address is null")
    return np.ndarray(tuple(shape), dtype, (ctypes.c_char * size).from_address(address))


class OrtValue:
    def __init__(self, array: Array) -> None:
        self._array = array
        self._element = element_of(array.dtype, "OrtValue")

    @classmethod
    def ortvalue_from_numpy(
        cls, array: Array, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        _require_cpu(device_type)
        return cls(np.asarray(array, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Array, /, onnx_element_type: int) -> OrtValue:
        return cls.ortvalue_from_numpy(data.view(_dtype(onnx_element_type)))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        return cls.ortvalue_from_numpy(np.zeros(shape, _dtype(element_type)), device_type)

    @classmethod
    def from_dlpack(cls, data: Any, /) -> OrtValue:
        return cls.ortvalue_from_numpy(np.from_dlpack(data))

    def numpy(self) -> Array:
        return self._array

    def update_inplace(self, data: Array | OrtValue) -> None:
        np.copyto(self._array, np.asarray(data).reshape(self._array.shape), casting="no")

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_string(self._element)

    def element_type(self) -> int:
        return ONNX_TYPES[self._element][0]

    def data_ptr(self) -> int:
        return int(self._array.ctypes.data)

    def tensor_size_in_bytes(self) -> int:
        return self._array.nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return True

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        array: Array = (np.array if copy else np.asarray)(self._array, dtype)
        return array

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()


class IOBinding:
    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs: dict[str, Array] = {}
        #: In the order of binding. Each run allocates those that are None.
        self._targets: dict[str, Array | None] = {}
        self._results: list[Array] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue.numpy()

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_cpu(device_type)
        self._inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._targets[name] = ortvalue.numpy()

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        if buffer_ptr is None:
            self._targets[name] = None
        elif element_type is None or shape is None:
            raise ValueError("a buffer needs its `element_type` and `shape`")
        else:
            self._targets[name] = _array_at(buffer_ptr, element_type, shape)

    def get_outputs(self) -> list[OrtValue]:
        return [OrtValue(result) for result in self._results]

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [result.copy() for result in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._targets.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """Runs are synchronous."""

    def synchronize_outputs(self) -> None:
        """Runs are synchronous."""
