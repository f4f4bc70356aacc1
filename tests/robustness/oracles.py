"""Compares Sennit with ONNX Runtime on random graphs, and with a Vulkan driver on random shaders.

Every tensor lies between guard pages.
"""

import dataclasses
import multiprocessing
import platform
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from bench.agreement import Array
from bench.dispatch import Dispatch, run_on_driver, sennit_arguments
from tests.robustness.program import Case, Program, keep_finding
from tests.robustness.random_layers import grow
from tests.robustness.random_shaders import RandomShader, RandomSubgroupShader

#: A case takes these by turns. Every x86 CPU that Sennit runs on has AVX2.
VARIANTS = [
    *[()] * 4,
    ("--threads", "2"),
    ("--layout", "blocked16"),
    ("--target", "avx2" if platform.machine() == "x86_64" else "host"),
]


@contextmanager
def files_of(program: Program, case: Case) -> Iterator[Path]:
    """The case's file, in a folder of its own."""
    folder = program.folder / f"{case.name}.files"
    folder.mkdir()
    try:
        (folder / case.name).write_bytes(case.content)
        yield folder / case.name
    finally:
        shutil.rmtree(folder)


def passes(
    program: Program, case: Case, arguments: list[str], judges: Sequence[Callable[[Array], bool]]
) -> bool:
    """Runs the file that is the first argument, and has each output judged."""
    folder = Path(arguments[0]).parent
    ending = program.call("run", *arguments, *case.options, "-o", folder)
    if ending.status != 0:
        keep_finding(case, f"status {ending.status}: {ending.message}")
        return False
    for index, is_right in enumerate(judges):
        if not is_right(np.load(folder / f"output_{index}.npy")):
            keep_finding(case, f"output {index} differs from the oracle's")
            return False
    return True


def graph_agrees(program: Program, seed: int) -> bool:
    graph = grow(seed)
    model, outputs = graph.finish()
    case = Case(f"{seed}-random.onnx", model.SerializeToString(), VARIANTS[seed % len(VARIANTS)])
    with files_of(program, case) as path:
        np.save(path.with_name("x.npy"), graph.input.array)
        arguments = [str(path), "-i", str(path.with_name("x.npy"))]
        return passes(program, case, arguments, [each.agrees_with for each in outputs])


def shader_agrees(kind: type[RandomShader], program: Program, seed: int) -> bool:
    shader = kind(seed)
    case = Case(f"{seed}-random.comp", shader.source.encode(), VARIANTS[seed % len(VARIANTS)])
    with files_of(program, case) as path:
        bindings = dict(enumerate(shader.bindings))
        dispatch = Dispatch(path, (shader.groups, 1, 1), bindings, shader.push)
        driver = run_on_driver(dispatch, path.parent, threads=1)
        judges = [partial(np.array_equal, each) for each in driver.outputs]
        size = ["--subgroup-size", str(driver.report["subgroup_size"])]
        return passes(program, case, sennit_arguments(dispatch, path.parent) + size, judges)


def count_agreeing(agrees: Callable[[Program, int], bool], program: Program, seeds: range) -> int:
    guarded = dataclasses.replace(program, variables={"SENNIT_GUARD_PAGES": "1"})
    # Making a case takes Python as long as running it takes Sennit.
    with ProcessPoolExecutor(program.jobs, multiprocessing.get_context("spawn")) as pool:
        return sum(pool.map(partial(agrees, guarded), seeds, chunksize=8))


def check_random_graphs(program: Program, seeds: range) -> bool:
    agreeing = count_agreeing(graph_agrees, program, seeds)
    print(f"{agreeing} of {len(seeds)} random graphs agree with ONNX Runtime")
    return agreeing == len(seeds)


def check_random_shaders(
    program: Program, seeds: range, kind: type[RandomShader] = RandomShader
) -> bool:
    agreeing = count_agreeing(partial(shader_agrees, kind), program, seeds)
    print(f"{agreeing} of {len(seeds)} random shaders agree with the Vulkan driver")
    return agreeing == len(seeds)


def check_random_subgroups(program: Program, seeds: range) -> bool:
    return check_random_shaders(program, seeds, RandomSubgroupShader)
