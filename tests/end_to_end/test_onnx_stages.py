"""Models whose sizes or branches depend on their data, against ONNX Runtime."""

import numpy as np
import onnx.parser
import pytest

from harness import assert_agrees, model_from_text, run_onnx_runtime
from harness import random_array as normal
from onnx_cases import Fed, case, floats, ints, other

BLOCK = normal(3, 4, 5)
SMALL_NUMBERS = np.random.default_rng(0).integers(-2, 3, (9, 2, 3))
CORNERS = np.random.default_rng(1).uniform(0, 10, (2, 300, 4)).astype(np.float32)
#: With ties.
SCORES = np.round(other(2, 3, 300), 1)
NO_EVALUATOR = ("--disable", "evaluate-small-stages")


def suppression(*settings, boxes=CORNERS, scores=SCORES, **attributes):
    return case("NonMaxSuppression", boxes, Fed(scores), *settings, **attributes)


def recurrent(op, gates, steps, *rest, directions=1, outputs=2, **attributes):
    """Of 3 sequences, 2 features and 4 hidden values."""
    weights = [other(directions, 4 * gates, size) / 2 for size in (2, 4)]
    biases = other(directions, 8 * gates)
    operands = normal(steps, 3, 2), *weights, biases, *rest
    return case(op, *operands, outputs=outputs, hidden_size=4, **attributes)


LENGTHS = Fed(np.array([70, 1, 33], np.int32))

CASES = [
    case("Reshape", BLOCK, Fed(ints(-1, 0, 3))),
    case("Slice", BLOCK, Fed(ints(1, -1)), Fed(ints(3, 0)), Fed(ints(0, 2)), Fed(ints(1, -2))),
    case("Slice", BLOCK, Fed(ints(2)), Fed(ints(2))),
    case("TopK", BLOCK, Fed(ints(2)), outputs=2),
    case("Range", np.float32(1), Fed(np.array(4, np.float32)), Fed(np.array(0.5, np.float32))),
    case("Resize", normal(1, 2, 3, 4), None, Fed(floats(1, 1, 2, 1.5)), mode="linear"),
    case("NonZero", SMALL_NUMBERS),
    case("NonZero", BLOCK.reshape(6, 1, 10) > 1.5),
    case("NonZero", BLOCK > 9),
    case("NonZero", normal(2, 0)),
    case("Compress", BLOCK, Fed(np.array([False, True, True])), axis=-2),
    case("Compress", BLOCK.astype(np.float16), Fed(BLOCK.ravel() > 0)),
    case("Compress", BLOCK, Fed(np.zeros(3, bool)), axis=0),
    case("Unique", SMALL_NUMBERS, outputs=4),
    case("Unique", np.round(BLOCK), outputs=4, sorted=0),
    case("Unique", SMALL_NUMBERS // 3, outputs=4, axis=0, sorted=0),
    case("Unique", (SMALL_NUMBERS // 3).T.astype(np.float32).copy(), outputs=4, axis=-1),
    suppression(ints(1000), floats(0.3)),
    suppression(Fed(ints(7)), Fed(floats(0.1)), Fed(floats(0.5))),
    suppression(ints(1000), floats(0.5), floats(-1), center_point_box=1),
    suppression(ints(1000), floats(0), floats(99)),
    suppression(),
    suppression(ints(5), floats(0.5), boxes=normal(1, 0, 4), scores=normal(1, 1, 0)),
    recurrent("RNN", 1, 65, direction="reverse"),
    recurrent("GRU", 3, 70, LENGTHS, Fed(other(1, 3, 4)), linear_before_reset=1, clip=2.0),
    recurrent(
        *("LSTM", 4, 70, LENGTHS, other(2, 3, 4), Fed(normal(2, 3, 4)), other(2, 12)),
        directions=2,
        outputs=3,
        direction="bidirectional",
    ),
]


@pytest.mark.parametrize("subject", CASES, ids=str)
def test_operators_whose_sizes_come_from_the_data(sennit, subject):
    sennit.assert_matches_onnx_runtime(*subject.build())


def test_a_long_layer_may_have_its_batch_first(sennit):
    """ONNX Runtime lacks that layout, so it gets the transposed problem."""
    model, inputs = recurrent("GRU", 3, 70).build()
    outputs, state = run_onnx_runtime(model, inputs)
    transposed = recurrent("GRU", 3, 70, layout=1)
    transposed.operands = (inputs["x0"].transpose(1, 0, 2).copy(), *transposed.operands[1:])
    actual = sennit.run(*transposed.build())
    assert_agrees(actual[0], outputs.transpose(2, 0, 1, 3))
    assert_agrees(actual[1], state.transpose(1, 0, 2))


def test_a_long_layer_takes_no_more_steps_than_a_shorter_one(sennit):
    counts = []
    for steps in (80, 20_000):
        model, _ = recurrent("LSTM", 4, steps).build()
        counts.append(len(sennit.json("explain", model)["steps"]))
    assert counts[0] == counts[1]


FILTER = """g (float[N,3] x) => (float[K,3] y, float[N,3] untouched, float total) {
  untouched = Tanh(x)
  first = Gather<axis = 1>(untouched, zero)
  is_kept = Greater(first, threshold)
  found = NonZero(is_kept)
  places = Transpose(found)
  kept = GatherND(untouched, places)
  y = MatMul(kept, square)
  total = ReduceSum<keepdims = 0>(y)
}"""
FILTER_WEIGHTS = {"zero": np.array(0), "threshold": np.float32(0.5), "square": other(3, 3)}

BRANCH = """g (float[N,3] x) => (float[A,B] y) {
  sum = ReduceSum<keepdims = 0>(x)
  is_large = Greater(sum, threshold)
  doubled = Add(x, x)
  chosen = If (is_large) <
    then_branch = a () => (float[N,3] r) { r = MatMul(doubled, square) },
    else_branch = b () => (float[2,K] s) {
      is_positive = Greater(x, threshold)
      found = NonZero(is_positive)
      s = Cast<to = 1>(found)
    }
  >
  y = Neg(chosen)
}"""

WHILE = """g (float[N,3] x) => (float[N,3] y, float[M] sizes) {
  go = Constant<value = bool {1}>()
  y, sizes = Loop ("", go, x) <
    body = b (int64 i, bool c, float[N,3] state) => (bool more, float[N,3] next, float size) {
      next = Mul(state, threshold)
      size = ReduceL2<keepdims = 0>(next)
      least = Constant<value_float = 0.001>()
      more = Greater(size, least)
    }
  >
}"""

GROWING = """g (float[N,3] x) => (float[M,3] y) {
  place = ArgMax<axis = 1, keepdims = 0>(x)
  count = ReduceSum<keepdims = 0>(place)
  y = Loop (count, "", x) <
    body = b (int64 i, bool c, float[A,3] state) => (bool d, float[B,3] next) {
      d = Identity(c)
      axes = Constant<value_ints = [0]>()
      start = Unsqueeze(i, axes)
      one = Constant<value_ints = [1]>()
      end = Add(start, one)
      row = Slice(state, start, end)
      product = MatMul(row, square)
      next = Concat<axis = 0>(state, product)
    }
  >
}"""

LONG_SCAN = """g (float[N,3] x) => (float[3] y, float[3,N] all) {
  start = Gather(square, zero)
  y, all = Scan (start, x) <
    num_scan_inputs = 1, scan_input_directions = [1], scan_output_axes = [1],
    scan_output_directions = [1],
    body = b (float[3] state, float[3] row) => (float[3] next, float[3] seen) {
      decayed = Mul(state, threshold)
      next = Add(decayed, row)
      seen = Mul(next, start)
    }
  >
}"""

#: As Keras writes a layer: the weights are a state, and the condition counts.
KERAS = """g (float[N,3] x) => (float[N,3] y, float[3,3] same) {
    go = Constant<value = bool {1}>()
    rounds = Constant<value_int = 700>()
    count, same, y = Loop (rounds, go, zero, square, x) <
        body = b (int64 i, bool c, int64 n, float[3,3] w, float[N,3] state)
                => (bool d, int64 m, float[3,3] v, float[N,3] next) {
            one = Constant<value_int = 1>()
            m = Add(n, one)
            d = Less(m, rounds)
            v = Identity(w)
            product = MatMul(state, w)
            damped = Mul(product, threshold)
            sum = Add(damped, x)
            next = Tanh(sum)
        }
    >
}"""

#: The short loops are unrolled, so that only what follows `NonZero` waits for the data.
MIXED = """g (float[N,3] x) => (float[K,3] y, float[N,3] z) {
    two = Constant<value_int = 2>()
    squared = Loop (two, "", x) <
        body = b (int64 i, bool c, float[N,3] state) => (bool d, float[N,3] next) {
            d = Identity(c)
            next = Loop (two, "", state) <
                body = inner (int64 j, bool e, float[N,3] s) => (bool f, float[N,3] t) {
                    f = Identity(e)
                    t = MatMul(s, square)
                }
            >
        }
    >
    first = Gather<axis = 1>(x, zero)
    is_kept = Greater(first, threshold)
    found = NonZero(is_kept)
    places = Transpose(found)
    z = Neg(squared)
    y = GatherND(z, places)
}"""

HALVES = """g (float[N,3] x) => (float16[K,3] y) {
  half = Cast<to = 10>(x)
  doubled = Add(half, half)
  codes = QuantizeLinear(x, threshold)
  rounded = DequantizeLinear(codes, threshold)
  first = Gather<axis = 1>(x, zero)
  is_kept = Greater(first, threshold)
  found = NonZero(is_kept)
  places = Transpose(found)
  a = GatherND(doubled, places)
  b = GatherND(rounded, places)
  c = Cast<to = 10>(b)
  y = Max(a, c)
}"""

GRAPHS = {
    "filter": FILTER,
    "branch": BRANCH,
    "while": WHILE,
    "growing": GROWING,
    "scan": LONG_SCAN,
    "halves": HALVES,
    "keras": KERAS,
    "mixed": MIXED,
}


def staged(name):
    return model_from_text(GRAPHS[name], FILTER_WEIGHTS)


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("filter", normal(40, 3)),
        ("filter", normal(40, 3) - 9),
        ("filter", normal(30_000, 3)),
        ("branch", normal(4, 3) + 1),
        ("branch", normal(4, 3) - 1),
        ("while", normal(2, 3)),
        ("growing", normal(4, 3)),
        ("growing", floats(3, 2, 1).reshape(1, 3)),
        ("scan", normal(500, 3)),
        ("halves", normal(40, 3)),
        ("keras", normal(2, 3)),
        ("mixed", normal(40, 3)),
    ],
    ids=lambda value: value if isinstance(value, str) else "x".join(map(str, value.shape)),
)
@pytest.mark.parametrize("options", [(), NO_EVALUATOR], ids=["default", "compiled"])
def test_graphs_with_stages(sennit, name, x, options):
    sennit.assert_matches_onnx_runtime(staged(name), {"x": x}, *options)


def test_a_function_may_have_stages(sennit):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 19, "local": 1]>
        g (float[9] x) => (float[A] y, float[B] z) {
          y = local.Above<bound = 0.0>(x)
          z = local.Above<bound = 0.5>(x)
        }
        <domain: "local", opset_import: ["": 19]> Above <bound> (x) => (y) {
          limit = Constant<value_float: float = @bound>()
          is_above = Greater(x, limit)
          kept = Compress(x, is_above)
          y = Sub(kept, limit)
        }
    """)
    sennit.assert_matches_onnx_runtime(model, {"x": normal(9)})


def test_a_chain_goes_on_after_a_cut(sennit):
    last = model_from_text("g (float[K,3] a, float[N,3] b, float c, float[3] d) => (float[K,3] e) {"
                           "  e = Mul(a, d) }")  # fmt: skip
    first = model_from_text("g (float[N,3] w) => (float[N,3] x, float[N,3] v) {"
                            "  x = Neg(w) v = Abs(w) }")  # fmt: skip
    w, d = normal(40, 3), other(3)
    then = ("--then", staged("filter"), "--then", last)
    actual = sennit.run(first, {"w": w, "d": d}, *then)
    assert_agrees(actual[0], run_onnx_runtime(staged("filter"), {"x": -w})[0] * d)
    assert_agrees(actual[1], abs(w))


def test_explain_tells_the_stages(sennit):
    given = ("-i", sennit.save(normal(40, 3)))
    report = sennit.json("explain", staged("filter"), *given)
    first, call, last = report["stages"]
    assert "'found' (NonZero)" in last["cause"]
    kinds = [report["steps"][stage["first_step"]]["kind"] for stage in (first, call, last)]
    assert kinds == ["map", "host NonZero", "reduce maximum"]
    page = sennit.new_path(".html")
    arguments = (*given, *NO_EVALUATOR, "--dump", "import", "--html", page)
    assert sennit.call("explain", staged("filter"), *arguments).stdout.count("; stage") == 2
    assert "NonZero" in page.read_text()


def test_a_body_is_planned_once_for_all_its_rounds(sennit):
    options = ("--shape", "x=500x3", "--disable", "fuse-rounds")
    stages = sennit.json("explain", staged("scan"), *options)["stages"]
    assert [stage["runs"] for stage in stages if "body" in stage["cause"]] == [500]


@pytest.mark.parametrize("options", [(), ("--disable", "loop-invariants")], ids=str)
def test_a_state_that_is_passed_on_is_not_copied(sennit, options):
    report = sennit.json("explain", staged("keras"), "--shape", "x=2x3", *options)
    (body,) = (stage for stage in report["stages"] if "body" in stage["cause"])
    steps = report["steps"][body["first_step"] :][: body["step_count"]]
    assert body["runs"] == 700
    assert "matrix product" in [step["kind"] for step in steps]
    assert [3, 3] not in [step["result"]["shape"] for step in steps]


def test_what_follows_a_short_loop_is_in_the_first_stage(sennit):
    report = sennit.json("explain", staged("mixed"), "-i", sennit.save(normal(40, 3)))
    first, _, last = report["stages"]
    assert "'z'" in str(report["steps"][: first["step_count"]])
    assert "'z'" not in str(report["steps"][last["first_step"] :])


def test_rolled_loops_give_what_unrolled_ones_do(sennit):
    sennit.assert_matches_onnx_runtime(staged("mixed"), {"x": normal(9, 3)}, "--disable", "unroll")


def test_bench_and_check_go_through_all_stages(sennit):
    given = ("-i", sennit.save(normal(2, 3)))
    result = sennit.json("bench", staged("while"), *given, "--seconds", "0.01", "--profile")
    assert "host Loop" in str(result["profile"])
    assert sennit.json("check", staged("while"), *given)["passed"]
    # The product in the branch is rounded in other places than the evaluator's.
    strict = ("--shape", "x=99x3", "--tolerance", "1e-12")
    assert "is 'r'" in sennit.call("check", staged("branch"), *strict, status=1).stdout


@pytest.mark.parametrize(
    ("subject", "cause"),
    [
        (case("Reshape", BLOCK, Fed(ints(7))), "node 'subject' (Reshape"),
        (suppression(ints(1), Fed(floats(2))), "(NonMaxSuppression): 'iou_threshold' is 2"),
    ],
    ids=str,
)
def test_values_that_do_not_fit_are_invalid(sennit, subject, cause):
    model, inputs = subject.build()
    assert cause in sennit.error("run", model, *sennit.input_options(inputs), "-o", "results")


def test_a_product_of_two_inputs_has_one_kernel_for_all_depths(sennit):
    model = model_from_text(
        "g (float[64,K] a, float[K,32] b) => (float[64,32] y) {y = MatMul(a, b)}"
    )
    kernels = set()
    for depth in (99, 105):
        inputs = {"a": normal(64, depth), "b": other(depth, 32)}
        sennit.assert_matches_onnx_runtime(model, inputs)
        (step,) = sennit.json("explain", model, *sennit.input_options(inputs))["steps"]
        kernels.add(step["kernel"])
    assert len(kernels) == 1
