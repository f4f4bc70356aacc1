"""Element types in NumPy, and values that the extension cannot take as they are."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sennit._errors import InvalidError, UnsupportedError

Array = NDArray[Any]

#: NumPy's name for each of Sennit's element types.
NUMPY_NAMES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
}
_ELEMENTS = {name: element for element, name in NUMPY_NAMES.items()}
_IN_ML_DTYPES = {"bf16", "f8e4m3", "f8e5m2"}


def dtype_of(element: str) -> np.dtype[Any]:
    name = NUMPY_NAMES[element]
    if element not in _IN_ML_DTYPES:
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise UnsupportedError(f"NumPy has no {name}: install the package ml_dtypes") from None
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


def element_of(dtype: DTypeLike, what: str) -> str:
    """Also takes Sennit's own names, so "u8" is a byte here, though not to NumPy."""
    if isinstance(dtype, str) and dtype in NUMPY_NAMES:
        return dtype
    name = np.dtype(dtype).name
    if name not in _ELEMENTS:
        raise InvalidError(f"{what}: Sennit has no elements of the type {name}")
    return _ELEMENTS[name]


def _as_integers(array: Array, what: str) -> tuple[Array, str]:
    """DLPack takes any type in that disguise."""
    return array.view(f"u{array.itemsize}"), element_of(array.dtype, what)


def _from_numbers(value: object, what: str, element: str) -> Array:
    kind = np.asarray(value).dtype.kind if isinstance(value, int | float | list | tuple) else "O"
    if kind not in "biuf":
        raise TypeError(f"{what}: expected an array or numbers, but got {type(value).__name__}")
    try:
        array = np.asarray(value, dtype_of(element))
    except OverflowError as error:
        raise InvalidError(f"{what}: {error}") from None
    if array.dtype.kind in "biu" and not np.array_equal(array, np.asarray(value)):
        raise InvalidError(f"{what}: the numbers do not fit the type {element}")
    return array


def adapt_to_read(value: Any, what: str, declared: str) -> tuple[Array, str]:
    """An array that DLPack can describe, and the type of its elements."""
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
    elif hasattr(value, "__dlpack__"):
        raise InvalidError(f"{what}: expected a dense tensor of real numbers in the CPU's memory")
    elif hasattr(value, "__array__"):
        array = np.asarray(value)
    else:
        array = _from_numbers(value, what, declared)
    element_of(array.dtype, what)
    if not array.dtype.isnative or any(stride % array.itemsize for stride in array.strides):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    return _as_integers(array, what)


def adapt_to_write(value: object, what: str, declared: str) -> tuple[Array, str]:
    if isinstance(value, np.ndarray):
        element_of(value.dtype, what)
        if value.flags.writeable and value.flags.c_contiguous and value.dtype.isnative:
            return _as_integers(value, what)
    raise InvalidError(f"{what}: expected a writable, contiguous {declared} array on the CPU")
