"""Compares Sennit with ONNX Runtime and with its own evaluator, on valid random graphs."""

import shutil
from collections.abc import Sequence
from functools import partial

import numpy as np
import onnxruntime

from bench.agreement import Array
from robustness.program import Case, Program, keep_finding
from robustness.random_graphs import RandomGraph

#: Of each element, as a share of the largest or of 1. A misplaced element is off by far more.
TOLERANCE = 1e-3


def run_onnx_runtime(model: bytes, values: Array) -> Sequence[Array]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return list(session.run(None, {"x": values}))


def find_problem(program: Program, case: Case, values: Array) -> str | None:
    folder = program.folder / f"{case.name}.files"
    folder.mkdir()
    try:
        (folder / case.name).write_bytes(case.content)
        np.save(folder / "x.npy", values)
        given = (str(folder / case.name), "-i", str(folder / "x.npy"), *case.options)
        for ending in (program.call("run", *given, "-o", folder), program.call("check", *given)):
            if ending.status != 0:
                return f"status {ending.status}: {ending.message or ending.output[-250:]}"
        for index, expected in enumerate(run_onnx_runtime(case.content, values)):
            actual = np.load(folder / f"output_{index}.npy")
            margin = TOLERANCE * max(1, np.abs(expected).max())
            if actual.shape != expected.shape or not np.all(np.abs(actual - expected) <= margin):
                return f"output {index} differs from ONNX Runtime's"
        return None
    finally:
        shutil.rmtree(folder)


def agrees(program: Program, seed: int) -> bool:
    graph = RandomGraph(seed)
    graph.grow(graph.choose.randint(2, 8))
    options = graph.choose.choice([(), (), ("--threads", "2"), ("--layout", "blocked16")])
    case = Case(f"{seed}-random.onnx", graph.finish().SerializeToString(), options)
    problem = find_problem(program, case, graph.input)
    if problem is not None:
        keep_finding(case, problem)
    return problem is None


def check_random_graphs(program: Program, seeds: range) -> bool:
    agreeing = sum(program.map(partial(agrees, program), seeds))
    print(f"{agreeing} of {len(seeds)} random graphs agree with ONNX Runtime and the evaluator")
    return agreeing == len(seeds)
