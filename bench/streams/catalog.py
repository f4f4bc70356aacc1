"""The jobs' names, and what the race and the jobs share."""

from dataclasses import dataclass

from bench.agreement import TOLERANCE
from tools.cache import CACHE

SENNIT = "Sennit"
PEER = "ONNX Runtime"
MODELS = CACHE / "streams"
EMBEDDER = "Xenova/all-MiniLM-L6-v2"
LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
RECOGNIZER = "openai/whisper-tiny"
#: A quantized model may be this many times as far from its original as it is in ONNX Runtime.
MOST_QUANTIZATION_ERROR = 1.2
#: An unstable model may be this many times as far from ONNX Runtime as that is from itself.
MOST_SPREAD = 1.5


@dataclass(frozen=True)
class Entry:
    #: The folders among `MODELS` that it needs.
    exports: tuple[str, ...] = ()
    #: For a quantized model, the job with the same inputs and the model in f32.
    original: str | None = None
    environment: str = "streams"
    tolerance: float = TOLERANCE
    #: If ONNX Runtime does not agree with itself on this job: the job without its optimizations,
    #: which shows by how much, and a job without the cause, which `tolerance` holds for.
    unstable: tuple[str, str] | None = None


ENTRIES = {
    "smollm2": Entry(("smollm2",)),
    "smollm2-long": Entry(("smollm2",)),
    "smollm2-prompts": Entry(("smollm2",)),
    "smollm2-int4": Entry(("smollm2", "smollm2-int4"), original="smollm2"),
    "smollm2-int4-prompts": Entry(("smollm2", "smollm2-int4"), original="smollm2-prompts"),
    "fastembed": Entry(),
    "fastembed-int8": Entry(original="fastembed"),
    "fastembed-int4": Entry(("minilm",), original="fastembed"),
    "fastembed-optimized": Entry(("minilm",)),
    "sentence-transformers": Entry(("sentences",), environment="optimum"),
    "whisper": Entry(("whisper",), environment="optimum"),
    "piper": Entry(),
    # Its excitation is the sine of a running sum in f32, which reaches many thousands.
    "kokoro": Entry(tolerance=3e-2, unstable=("kokoro-unoptimized", "kokoro-without-phases")),
    "lstm": Entry(),
}
