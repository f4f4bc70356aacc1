"""ONNX operators with one number at an extreme, which changed bytes seldom give."""

import math
import random
import re
from pathlib import Path

import onnx

from tests.robustness.program import Case, Program
from tests.robustness.specimens import from_text

OPERATORS = Path(__file__).with_name("operators.txt")
#: Any but the digits of a name or a type.
NUMBER = re.compile(r"(?<![\w.])-?\d+(\.\d+)?")
INTEGERS = [0, -1, -100, 2**31 - 1, 2**31, 2**32 + 1, 2**62, 2**63 - 1, -(2**63), -(2**31), 70001]
REALS = [0.0, -1.0, 1e-30, 1e30, 3e9, math.inf, math.nan]


def read_graphs() -> list[str]:
    lines = OPERATORS.read_text().replace("\n  ", " ").splitlines()
    return [f"g {line}" for line in lines if line and not line.startswith("#")]


def free_numbers(graph: str) -> list[re.Match[str]]:
    """All but the sizes of constants, which must go on matching their elements."""
    declared = [match.span() for match in re.finditer(r"\[[\d,]*\] \w+ =", graph)]
    return [
        match
        for match in NUMBER.finditer(graph)
        if not any(start <= match.start() < end for start, end in declared)
    ]


def as_case(model: onnx.ModelProto, seed: int) -> Case:
    return Case(f"{seed}-{model.graph.node[-1].op_type}.onnx", model.SerializeToString())


def with_extreme(graphs: list[str], seed: int) -> Case:
    choose = random.Random(seed)
    graph = graphs[seed % len(graphs)]
    number = choose.choice(free_numbers(graph))
    value = choose.choice(REALS if "." in number[0] else INTEGERS)
    changed = f"{graph[: number.start()]}{value}{graph[number.end() :]}"
    model = from_text(changed, opset=23)
    model.doc_string = changed
    return as_case(model, seed)


def check_extremes(program: Program, seeds: range) -> bool:
    graphs = read_graphs()
    for graph in graphs:
        program.run(Case("whole.onnx", from_text(graph, opset=23).SerializeToString())).report()
    return program.survives("extremes", (with_extreme(graphs, seed) for seed in seeds))
