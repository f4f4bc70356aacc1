"""The jobs' names, and what the race and the jobs share."""

from bench.agreement import TOLERANCE
from tools.cache import CACHE

SENNIT = "Sennit"
PEER = "ONNX Runtime"
LANGUAGE_MODEL = CACHE / "streams" / "smollm2"

#: By job. Where activations are quantized in the run, one rounding that differs moves all after it.
TOLERANCES = {
    "smollm2": TOLERANCE,
    "smollm2-long": TOLERANCE,
    "fastembed": TOLERANCE,
    "fastembed-int8": 0.1,
    "piper": TOLERANCE,
    "lstm": TOLERANCE,
}
