"""Whether costs grow about linearly: compiling with the nodes, and running with the pixels."""

from collections.abc import Callable

from tests.robustness.program import Case, Program
from tests.robustness.specimens import from_text

#: For ten times the work. Sorting and caches add a little; a quadratic step adds far more.
MOST_GROWTH = 20
#: The cost of the first is that of starting and of generating code, which the others share.
NODES = (100, 1_000, 10_000)
SIDES = (100, 316)


def graph_of(nodes: list[str], outputs: str = "float[] y", shape: str = "1,4,4,4") -> Case:
    weights = ",".join(str(index % 7 / 16) for index in range(4 * 4 * 3 * 3))
    constants = f"float[4,4,3,3] w = {{{weights}}}, int64[1] zero = {{0}}"
    body = "\n".join(nodes)
    graph = f"g (float[{shape}] t0) => ({outputs}) <{constants}> {{ {body} }}"
    return Case("graph.onnx", from_text(graph).SerializeToString())


def chain_of(*layers: str) -> Callable[[int], Case]:
    def make(count: int) -> Case:
        nodes = [f"t{i + 1} = {layers[i % len(layers)].format(f't{i}')}" for i in range(count)]
        return graph_of([*nodes, f"y = Relu(t{count})"])

    return make


def branches(count: int) -> tuple[list[str], list[str]]:
    """The nodes of that many pools of the input, and their results."""
    names = [f"b{i}" for i in range(count)]
    return [f"{name} = MaxPool<kernel_shape = [2,2]>(t0)" for name in names], names


def fan(count: int) -> Case:
    """Every branch is live until the last is made."""
    nodes, names = branches(count // 2)
    sums = [f"s{i + 1} = Add(s{i}, {name})" for i, name in enumerate(reversed(names))]
    return graph_of([*nodes, "s0 = Relu(b0)", *sums, f"y = Relu(s{len(names)})"])


def joined_by(operator: str) -> Callable[[int], Case]:
    def make(count: int) -> Case:
        nodes, names = branches(count)
        return graph_of([*nodes, f"j = {operator}({', '.join(names)})", "y = Relu(j)"])

    return make


def growing_concat(count: int) -> Case:
    nodes, names = branches(count // 2)
    joins = [f"c{i + 1} = Concat<axis = 0>(c{i}, {name})" for i, name in enumerate(names)]
    return graph_of([*nodes, "c0 = Relu(b0)", *joins, f"y = Relu(c{len(names)})"])


def many_outputs(count: int) -> Case:
    nodes, names = branches(count)
    return graph_of(nodes, ", ".join(f"float[] {name}" for name in names))


GRAPHS = {
    "chain of layers": chain_of("Conv<pads = [1,1,1,1]>({}, w)", "Relu({})"),
    "chain of maps": chain_of("Add({}, t0)", "Abs({})"),
    "chain of views": chain_of(
        "Unsqueeze({}, zero)", "Transpose<perm = [0,1,3,4,2]>({})", "Squeeze({}, zero)", "Abs({})"
    ),
    "wide fan": fan,
    "wide sum": joined_by("Sum"),
    "wide concat": joined_by("Concat<axis = 0>"),
    "growing concat": growing_concat,
    "many outputs": many_outputs,
}

NETWORK = [
    "a = Conv<pads = [1,1,1,1]>(t0, w)",
    "b = MaxPool<kernel_shape = [3,3], pads = [1,1,1,1]>(a)",
    "c = Conv<pads = [1,1,1,1]>(b, w)",
    "d = Concat<axis = 1>(a, c)",
    "y = Softmax<axis = 1>(d)",
]


def compiles_linearly(program: Program, name: str, make: Callable[[int], Case]) -> bool:
    seconds, megabytes = [], []
    for count in NODES:
        case = make(count)
        # The first run fills the kernel cache, since generating code would hide the passes.
        endings = [program.run(case) for _ in range(1 if count == NODES[-1] else 2)]
        ending = min(endings, key=lambda each: each.cpu_seconds)
        seconds.append(ending.cpu_seconds)
        megabytes.append(ending.report()["peak_rss_bytes"] / 1e6)
    # Floors keep noise from deciding, such as the freed memory that a small graph fits into.
    growths = [
        (large - start) / max(small - start, floor) * (NODES[1] - NODES[0]) / (NODES[2] - NODES[0])
        for (start, small, large), floor in ((seconds, 0.02), (megabytes, 2.0))
    ]
    print(
        f"{name:16} {seconds[1]:5.2f} to {seconds[2]:5.2f} s, {megabytes[1]:4.0f} to "
        f"{megabytes[2]:4.0f} MB; a node costs {growths[0]:.1f} and {growths[1]:.1f} times as much",
        flush=True,
    )
    return max(growths) * NODES[2] / NODES[1] <= MOST_GROWTH


def runs_linearly(program: Program) -> bool:
    cases = (graph_of(NETWORK, shape=f"1,4,{side},{side}") for side in SIDES)
    small, large = (program.run(case, seconds=0.3).report()["min_ms"] for case in cases)
    print(f"ten times the pixels: {small:.2f} to {large:.2f} ms, {large / small:.1f} times as long")
    return bool(large / small <= MOST_GROWTH)


def check_scaling(program: Program, _: range) -> bool:
    print(f"From {NODES[1]} to {NODES[2]} nodes, in CPU time and peak memory:")
    verdicts = [compiles_linearly(program, name, make) for name, make in GRAPHS.items()]
    return runs_linearly(program) and all(verdicts)
