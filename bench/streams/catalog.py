"""The jobs' names, and what the race and the jobs share."""

from bench.agreement import TOLERANCE
from tools.cache import CACHE

SENNIT = "Sennit"
PEER = "ONNX Runtime"
LANGUAGE_MODEL = CACHE / "streams" / "smollm2"

#: By job. With activations quantized at run time, one rounding that falls otherwise moves all after it.
TOLERANCES = {
    "smollm2": TOLERANCE,
    "smollm2-long": TOLERANCE,
    "fastembed": TOLERANCE,
    "fastembed-int8": 0.1,
    "piper": TOLERANCE,
    "lstm": TOLERANCE,
}
