"""Small files that ask for about as much memory as the limit allows, which must then hold."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.robustness.extremes import as_case, free_numbers, read_graphs
from tests.robustness.program import Case, Ending, Program, keep_finding
from tests.robustness.specimens import from_text

LIMIT = 128 << 20
#: The command counts its inputs and outputs apart from the library. The rest is for what no limit
#: counts: the program itself, and the compiler's working memory.
MOST_BYTES = 2 * LIMIT + (64 << 20)
#: As powers of two. From where tensors fit easily to where none does.
SIZES = range(18, 27)


def enlarged(graph: str, choose: random.Random) -> str:
    """Makes one integer large, and often its equals too, since sizes have to match."""
    integers = [match for match in free_numbers(graph) if match[0].isdigit()]
    chosen = choose.choice(integers)
    share = choose.choice([0, 0.5, 1])
    size = 1 << choose.choice(SIZES)
    for match in reversed(integers):
        if match is chosen or (match[0] == chosen[0] and choose.random() < share):
            graph = f"{graph[: match.start()]}{size}{graph[match.end() :]}"
    return graph


def make_constant(graph: onnx.GraphProto, declared: onnx.ValueInfoProto) -> None:
    """Replaces an input by repeated ones, which take no room in the file."""
    kind = declared.type.tensor_type
    one = np.ones(1, helper.tensor_dtype_to_np_dtype(kind.elem_type))
    shape = np.array([axis.dim_value for axis in kind.shape.dim], np.int64)
    name = f"{declared.name}_shape"
    graph.initializer.append(numpy_helper.from_array(shape, name))
    value = numpy_helper.from_array(one)
    graph.node.insert(0, helper.make_node("ConstantOfShape", [name], [declared.name], value=value))
    graph.input.remove(declared)


def with_large_size(graphs: list[str], seed: int) -> Case:
    choose = random.Random(seed)
    changed = enlarged(graphs[seed % len(graphs)], choose)
    model = from_text(changed, opset=23)
    model.doc_string = changed
    # Constants are packed as weights, or folded if all operands are constant.
    for declared in list(model.graph.input)[choose.choice([0, 0, 1, len(model.graph.input)]) :]:
        make_constant(model.graph, declared)
    return as_case(model, seed)


def check_memory(program: Program, seeds: range) -> bool:
    limited = replace(program, variables={"SENNIT_MEMORY_LIMIT": str(LIMIT)})
    graphs = read_graphs()

    def attempt(seed: int) -> Ending:
        case = with_large_size(graphs, seed)
        ending = limited.attempt(case)
        if ending.peak_bytes > MOST_BYTES:
            keep_finding(case, f"it took {ending.peak_bytes >> 20} MiB")
        return ending

    endings = limited.map(attempt, seeds)
    counts = Counter(ending.verdict for ending in endings)
    at_limit = sum("SENNIT_MEMORY_LIMIT" in ending.message for ending in endings)
    peak = max(ending.peak_bytes for ending in endings)
    print(
        f"{'memory':14} {len(endings)} files: {counts['ran']} ran, {at_limit} met the limit of "
        f"{LIMIT >> 20} MiB, {counts['stopped']} stopped at the time limit, {counts['FAULT']} "
        f"faults; the largest took {peak >> 20} MiB of {MOST_BYTES >> 20}",
        flush=True,
    )
    return counts["FAULT"] == 0 and peak <= MOST_BYTES
