"""The jobs' names, and what the race and the jobs share."""

from bench.agreement import TOLERANCE
from tools.cache import CACHE

SENNIT = "Sennit"
PEER = "ONNX Runtime"
LANGUAGE_MODEL = CACHE / "streams" / "smollm2"

#: By job. Where activations are quantized in the run, one rounding that differs moves all after it.
#: ONNX Runtime's own embeddings in int8 are up to 0.165 from those in f32.
TOLERANCES = {
    "smollm2": TOLERANCE,
    "smollm2-long": TOLERANCE,
    "fastembed": TOLERANCE,
    "fastembed-int8": 0.165,
    "piper": TOLERANCE,
    "lstm": TOLERANCE,
}
