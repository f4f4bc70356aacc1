"""Times models through Sennit's execution provider, beside Sennit alone and ONNX Runtime alone."""

import statistics
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import sennit.ort
from bench import report
from bench.agreement import TOLERANCE, Array, worst_error
from bench.catalog import MODELS
from bench.clients.common import require
from bench.export import ensure_exported
from bench.process import SENNIT
from bench.streams.catalog import EMBEDDER

MOST_OVERHEAD = 1.05
ROUNDS = 7

type Feeds = Sequence[Mapping[str, Array]]


def open_provider(model: Path) -> Any:
    options = onnxruntime.SessionOptions()
    devices = onnxruntime.get_ep_devices()
    options.add_provider_for_devices([each for each in devices if each.ep_vendor == "Sennit"], {})
    return onnxruntime.InferenceSession(model, options)


def time_calls(session: Any, feeds: Feeds) -> float:
    # The threads of the session before would still be spinning.
    time.sleep(0.2)
    start = time.perf_counter()
    for inputs in feeds:
        session.run(None, inputs)
    return (time.perf_counter() - start) * 1e3 / len(feeds)


def race(name: str, model: Path, rounds: Sequence[Feeds], sizes: Sequence[str]) -> report.Row:
    """The first round compiles, and is not timed."""
    sessions = {
        "Provider": open_provider(model),
        "Sennit": sennit.ort.InferenceSession(model),
        "ONNX Runtime": onnxruntime.InferenceSession(model),
    }
    times = [[time_calls(session, feeds) for session in sessions.values()] for feeds in rounds][1:]
    overhead = statistics.median(provider / own for provider, own, _ in times)
    actual, expected = (
        sessions[key].run(None, rounds[-1][0]) for key in ("Provider", "ONNX Runtime")
    )
    command = [SENNIT.with_name("provider_example"), sennit.ort.provider_library(), model, *sizes]
    printed = subprocess.check_output(list(map(str, command)), text=True)
    in_cxx = np.loadtxt(printed.splitlines(), ndmin=2)
    error = max(worst_error(actual, expected, detector=False), in_cxx[:, 0].max())
    require(error <= TOLERANCE, f"{name} is off by {error:.2g}")
    return {
        "Model": name,
        **dict(zip(sessions, map(report.milliseconds, np.median(times, 0)), strict=True)),
        "Provider / Sennit": f"{overhead:.3f}"
        + (" (too slow)" if overhead > MOST_OVERHEAD else ""),
        "From C++": " / ".join(map(report.milliseconds, in_cxx[:, 1:].mean(0))),
        "Error": report.relative_error(error),
    }


def sentence(length: int) -> Mapping[str, Array]:
    tokens = np.random.default_rng(length).integers(1000, 20000, (1, length))
    ones = np.ones_like(tokens)
    return {"input_ids": tokens, "attention_mask": ones, "token_type_ids": ones * 0}


def main() -> None:
    from huggingface_hub import hf_hub_download

    onnxruntime.register_execution_provider_library("sennit", sennit.ort.provider_library())
    ensure_exported(MODELS["yolov8s"])
    folder = MODELS["yolov8s"].folder
    pictures = [{"images": np.load(folder / "input_0.npy")}] * 4
    # No length comes twice.
    lengths = [range(17 + first, 130, ROUNDS + 1) for first in range(ROUNDS + 1)]
    rows = [
        race("YOLOv8s", folder / "model.onnx", [pictures] * (ROUNDS + 1), []),
        race(
            "MiniLM, new lengths",
            Path(hf_hub_download(EMBEDDER, "onnx/model.onnx")),
            [list(map(sentence, each)) for each in lengths],
            list(map(str, lengths[-1])),
        ),
    ]
    print(report.table(rows))


if __name__ == "__main__":
    main()
