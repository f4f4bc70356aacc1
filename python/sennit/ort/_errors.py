"""ONNX Runtime's exceptions. Each is also a `sennit.Error`."""

# ruff: noqa: A001 (the names are ONNX Runtime's)

import sennit

TERMINATED = "Exiting due to terminate flag being set to true."


class Fail(sennit.Error): ...


class InvalidArgument(sennit.InvalidError): ...


class InvalidGraph(sennit.InvalidError): ...


class InvalidProtobuf(sennit.InvalidError): ...


class NoSuchFile(sennit.InvalidError): ...


class NotImplemented(sennit.UnsupportedError): ...


class RuntimeException(sennit.ResourceError): ...


class EPFail(sennit.ResourceError):
    """Never raised, since there is no provider to fall back to."""


class EngineError(sennit.Error): ...


class NoModel(sennit.Error): ...


class ModelLoaded(sennit.Error): ...


class NotFound(sennit.Error): ...


def adopt(error: Exception) -> Exception:
    """The class of the same name here, for an exception of the installed ONNX Runtime."""
    if not type(error).__module__.startswith("onnxruntime"):
        return error
    kind: type[Exception] = globals().get(type(error).__name__, Fail)
    return kind(str(error))


def translate(error: sennit.Error, invalid: type[sennit.InvalidError]) -> sennit.Error:
    """`invalid` says what was wrong, if the caller is to blame."""
    if isinstance(error, sennit.CancelledError):
        return Fail(TERMINATED)
    if isinstance(error, sennit.InvalidError):
        return invalid(str(error))
    if isinstance(error, sennit.UnsupportedError):
        return NotImplemented(str(error))
    return (RuntimeException if isinstance(error, sennit.ResourceError) else Fail)(str(error))
