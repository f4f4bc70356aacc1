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
from bench.streams.catalog import EMBEDDER, MODELS, SENNIT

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


def options_for(threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return options


def open_session(model: str | bytes, threads: int, optimizes: bool = True) -> Any:
    import onnxruntime

    options = options_for(threads)
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Decoder:
    """Feeds each step's cache of keys and values to the next."""

    def __init__(self, model: str, threads: int) -> None:
        self.session = open_session(str(MODELS / model / "model.onnx"), threads)
        self.inputs = {given.name: given.shape for given in self.session.get_inputs()}
        self.outputs = [given.name for given in self.session.get_outputs()]
        self.width = json.loads((MODELS / "smollm2" / "config.json").read_text())["head_dim"]
        self.restart()

    def restart(self) -> None:
        self.length = 0
        self.cache = {
            name: np.zeros((1, shape[1], 0, self.width), np.float32)
            for name, shape in self.inputs.items()
            if name.startswith("past_key_values")
        }

    def step(self, ids: Array) -> Array:
        """The logits of the next token."""
        self.length += ids.shape[1]
        feed = {"input_ids": ids, "attention_mask": np.ones((1, self.length), np.int64)}
        if "position_ids" in self.inputs:
            feed["position_ids"] = np.arange(self.length - ids.shape[1], self.length)[None]
        logits, *present = self.session.run(None, feed | self.cache)
        names = (name.replace("present", "past_key_values") for name in self.outputs[1:])
        self.cache = dict(zip(names, present, strict=True))
        return np.array(logits[:, -1])


def tokens_of_text(count: int) -> Array:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(MODELS / "smollm2" / "tokenizer.json")).compile()
    return np.array([tokenizer.encode(" ".join(sentences(count, 20))).ids[:count]])


def generation(threads: int, model: str, prompt: int, tokens: int) -> Job:
    """The tokens are those of a text, so that runtimes and quantized models can be compared."""
    ids = tokens_of_text(prompt + tokens)

    def run() -> Iterator[Array]:
        decoder = Decoder(model, threads)
        yield decoder.step(ids[:, :prompt])
        for position in range(prompt, prompt + tokens):
            yield decoder.step(ids[:, position : position + 1])

    return run


def prompts(threads: int, model: str) -> Job:
    """Each of about 512 tokens."""
    ids = tokens_of_text(600)

    def run() -> Iterator[Array]:
        decoder = Decoder(model, threads)
        for number in range(5):
            decoder.restart()
            yield decoder.step(ids[:, number : 510 + 2 * number])

    return run


def embedding(threads: int, file: str) -> Job:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub import snapshot_download

    is_published = file.startswith("onnx/")
    folder = (
        snapshot_download(EMBEDDER, allow_patterns=["*.json", file])
        if is_published
        else str(MODELS / "minilm")
    )
    TextEmbedding.add_custom_model(
        EMBEDDER, PoolingType.MEAN, True, ModelSource(hf=EMBEDDER), 384, file
    )

    def run() -> Iterator[Array]:
        model = TextEmbedding(EMBEDDER, threads=threads, specific_model_path=folder)
        for sentence in sentences(300, 60):
            yield np.stack(list(model.embed([sentence])))

    return run


def batched_embedding(threads: int) -> Job:
    """Eight sentences at a time, with IO binding."""
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(1)
    texts = sentences(320, 60)

    def run() -> Iterator[Array]:
        settings = {"session_options": options_for(threads), "use_io_binding": True}
        model = SentenceTransformer(
            str(MODELS / "sentences"), backend="onnx", model_kwargs=settings
        )
        for first in range(0, len(texts), 8):
            yield model.encode(texts[first : first + 8])

    return run


def transcription(threads: int) -> Job:
    """Of hums with noise, and so held to a number of tokens that a clip of speech would give."""
    import torch
    from optimum.onnxruntime import ORTModelForSpeechSeq2Seq
    from transformers import WhisperFeatureExtractor

    torch.set_num_threads(1)
    folder = MODELS / "whisper"
    random = np.random.default_rng(0)
    clips = [
        np.sin(np.arange(160_000) * random.uniform(0.03, 0.2)) * random.random(160_000)
        for _ in range(7)
    ]
    features = WhisperFeatureExtractor.from_pretrained(folder)(
        clips, sampling_rate=16_000, return_tensors="pt"
    ).input_features

    def run() -> Iterator[Array]:
        model = ORTModelForSpeechSeq2Seq.from_pretrained(
            folder, session_options=options_for(threads)
        )
        for number in range(len(clips)):
            count = 30 + 3 * number
            tokens = model.generate(
                features[number : number + 1],
                language="en",
                min_new_tokens=count,
                max_new_tokens=count,
            )
            yield tokens.numpy().astype(np.float32)

    return run


def without_phases(model: str) -> str:
    """Kokoro takes the phases of a spectrum, which jump by a whole turn on a rounding error."""
    import onnx

    loaded = onnx.load(model)
    for node in loaded.graph.node:
        if node.op_type == "Concat" and node.input[0] == "/decoder/decoder/generator/Sqrt_output_0":
            node.input[1] = node.input[0]
    onnx.save(loaded, MODELS / "kokoro.onnx")
    return str(MODELS / "kokoro.onnx")


def reading(threads: int, has_phases: bool = True, optimizes: bool = True) -> Job:
    """In the voice whose style is all zeros."""
    from huggingface_hub import hf_hub_download
    from kokoro_onnx import Kokoro

    model = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    style = np.zeros((1, 1, 256), np.float32)
    voices = MODELS / "voices.npz"
    MODELS.mkdir(exist_ok=True)
    np.savez(voices, plain=style)
    model = model if has_phases else without_phases(model)

    def run() -> Iterator[Array]:
        kokoro = Kokoro.from_session(open_session(model, threads, optimizes), str(voices))
        for sentence in sentences(7, 14):
            yield kokoro.create(sentence, "plain", trim=False)[0][None]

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
    "smollm2": partial(generation, model="smollm2", prompt=30, tokens=80),
    "smollm2-long": partial(generation, model="smollm2", prompt=2000, tokens=20),
    "smollm2-prompts": partial(prompts, model="smollm2"),
    "smollm2-int4": partial(generation, model="smollm2-int4", prompt=30, tokens=80),
    "smollm2-int4-prompts": partial(prompts, model="smollm2-int4"),
    "fastembed": partial(embedding, file="onnx/model.onnx"),
    "fastembed-int8": partial(embedding, file="onnx/model_quantized.onnx"),
    "fastembed-int4": partial(embedding, file="int4.onnx"),
    "fastembed-optimized": partial(embedding, file="optimized.onnx"),
    "sentence-transformers": batched_embedding,
    "whisper": transcription,
    "piper": speech,
    "kokoro": reading,
    "kokoro-unoptimized": partial(reading, optimizes=False),
    "kokoro-without-phases": partial(reading, has_phases=False),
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
