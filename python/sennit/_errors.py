"""The exceptions, one for each way in which the `sennit` command fails."""


class Error(Exception):
    """Any failure that Sennit reports."""


class InvalidError(Error, ValueError):
    """Wrong usage, or a model or input that breaks its format's rules."""


class UnsupportedError(Error, NotImplementedError):
    """A valid model that Sennit cannot run."""


class ResourceError(Error, RuntimeError):
    """Out of memory, or a device failure."""


class CancelledError(Error, TimeoutError):
    """A call that was stopped, because its time ran out."""


class InternalError(Error, RuntimeError):
    """A bug in Sennit."""
