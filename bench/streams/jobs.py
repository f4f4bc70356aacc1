"""Runs one job on one runtime, and saves its results. Arguments: JOB RUNTIME THREADS FILE.

Each job is a generator that loads its model, and then yields once for each call.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from bench.agreement import Array
from bench.streams.catalog import LANGUAGE_MODEL, SENNIT

type Job = Callable[[], Iterator[Array]]

WORDS = (
    "the a river carries small boats past old mills while children count bright stones and "
    "nobody remembers why every winter brings quiet travellers from distant northern harbours"
)
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def sentences(count: int, most_words: int) -> list[str]:
    random = np.random.default_rng(0)
    lengths = random.integers(3, most_words + 1, count)
    return [" ".join(random.choice(WORDS.split(), length)).capitalize() + "." for length in lengths]


def open_session(model: str | bytes, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def generation(threads: int, prompt: int, tokens: int) -> Job:
    """Greedy decoding, with each step's cache of keys and values fed to the next."""

    def run() -> Iterator[Array]:
        session = open_session(str(LANGUAGE_MODEL / "model.onnx"), threads)
        cache = {
            given.name: np.zeros((1, given.shape[1], 0, given.shape[3]), np.float32)
            for given in session.get_inputs()
            if given.name.startswith("past_key_values")
        }
        ids = np.random.default_rng(0).integers(1000, 20_000, (1, prompt))
        for length in range(prompt, prompt + tokens + 1):
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones((1, length), np.int64),
                "position_ids": np.arange(length - ids.shape[1], length)[None],
            }
            logits, *present = session.run(None, feed | cache)
            cache = dict(zip(cache, present, strict=True))
            ids = logits[:, -1:].argmax(axis=2)
            yield logits[:, -1].copy()

    return run


def embedding(threads: int, file: str) -> Job:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub import snapshot_download

    name = "Xenova/all-MiniLM-L6-v2"
    folder = snapshot_download(name, allow_patterns=["*.json", file])
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 384, file)

    def run() -> Iterator[Array]:
        model = TextEmbedding(name, threads=threads, specific_model_path=folder)
        for sentence in sentences(300, 60):
            yield np.stack(list(model.embed([sentence])))

    return run


def speech(threads: int) -> Job:
    """Without noise, so that the runtimes can agree."""
    from huggingface_hub import hf_hub_download
    from piper import PiperConfig, PiperVoice, SynthesisConfig

    model, config = (hf_hub_download("rhasspy/piper-voices", VOICE + end) for end in ("", ".json"))

    def run() -> Iterator[Array]:
        settings = PiperConfig.from_dict(json.loads(Path(config).read_text()))
        voice = PiperVoice(session=open_session(model, threads), config=settings)
        for sentence in sentences(16, 20):
            chunks = voice.synthesize(sentence, SynthesisConfig(noise_scale=0, noise_w_scale=0))
            yield np.concatenate([chunk.audio_float_array for chunk in chunks])[None]

    return run


def recurrence(threads: int) -> Job:
    import onnx.parser

    width = 128
    random = np.random.default_rng(0)
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 18]>
        g (float[T,1,{width}] x) => (float[T,2,1,{width}] y) {{
            y = LSTM<hidden_size = {width}, direction = "bidirectional">(x, w, r, b)
        }}""")
    matrices = (2, 4 * width, width)
    for name, shape in {"w": matrices, "r": matrices, "b": (2, 8 * width)}.items():
        weights = random.normal(0, width**-0.5, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    content = model.SerializeToString()
    lengths = random.permutation(np.arange(20, 141))
    inputs = [random.standard_normal((length, 1, width), np.float32) for length in lengths]

    def run() -> Iterator[Array]:
        session = open_session(content, threads)
        for x in inputs:
            yield session.run(None, {"x": x})[0].reshape(1, -1)

    return run


#: Each imports its library and finds its files, which is not timed.
JOBS: dict[str, Callable[[int], Job]] = {
    "smollm2": partial(generation, prompt=30, tokens=80),
    "smollm2-long": partial(generation, prompt=2000, tokens=20),
    "fastembed": partial(embedding, file="onnx/model.onnx"),
    "fastembed-int8": partial(embedding, file="onnx/model_quantized.onnx"),
    "piper": speech,
    "lstm": recurrence,
}


def main(name: str, runtime: str, threads: str, file: str) -> None:
    if runtime == SENNIT:
        import_module("sennit.ort").install()
    import_module("onnxruntime")
    job = JOBS[name](int(threads))
    results, ends = [], []
    start = time.perf_counter()
    for result in job():
        ends.append(time.perf_counter())
        results.append(result)
    np.savez(file, *results)
    print(
        json.dumps({"first_ms": 1000 * (ends[0] - start), "rest_ms": 1000 * (ends[-1] - ends[0])})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
