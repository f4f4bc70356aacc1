"""Where ONNX's text and ONNX Runtime differ, exporters' files mean what ONNX Runtime does."""

import numpy as np
import pytest
from onnx import helper

from harness import model_from_nodes, model_from_text
from harness import random_array as normal
from onnx_cases import case, counting, floats, ints


@pytest.mark.parametrize(
    "subject",
    [
        case("Slice", counting(3), ints(-1), ints(2**63 - 1), ints(0), ints(-1)),
        case("Slice", counting(5), ints(3), ints(2**31 - 1), ints(0), ints(-2)),
        case("Squeeze", counting(1, 3, 1), ints()),
        case(
            "MaxPool",
            counting(1, 1, 5),
            kernel_shape=[2],
            strides=[2],
            auto_pad="VALID",
            ceil_mode=1,
        ),
        case("NonZero", np.array(3, np.float32)),
        case("Resize", normal(1, 1, 4, 4), None, floats(1, 1, 1.1, 1.2), mode="linear"),
    ],
    ids=str,
)
def test_single_nodes(sennit, subject):
    sennit.assert_matches_onnx_runtime(*subject.build())


@pytest.mark.parametrize("rounds", [3, 200])
@pytest.mark.parametrize("is_constant", [True, False])
def test_a_body_gets_its_round_in_the_rank_that_it_declares(sennit, rounds, is_constant):
    count = {"n": ints(rounds)}
    model = model_from_text(
        f"""g (float[R,2] x{"" if is_constant else ", int64[1] n"}) => (float[R,1,2] y) {{
          y = Loop(n, go) <body = b (int64[1] i, bool[1] c) => (bool[1] d, float[1,2] r) {{
            d = Identity(c)
            r = Gather(x, i)
          }}>
        }}""",
        {"go": np.array([True])} | (count if is_constant else {}),
    )
    sennit.assert_matches_onnx_runtime(
        model, {"x": normal(rounds, 2)} | ({} if is_constant else count)
    )


@pytest.mark.parametrize("test", ["Less(t, limit)", "Less(i, last)"])
def test_a_body_stops_a_loop_that_has_no_condition(sennit, test):
    model = model_from_text(
        f"""g (float x) => (float y) {{
          y = Loop(n, "", x) <body = b (int64 i, bool c, float s) => (bool d, float t) {{
            t = Add(s, s)
            d = {test}
          }}>
        }}""",
        {"n": np.int64(20), "limit": np.float32(100), "last": np.int64(4)},
    )
    sennit.assert_matches_onnx_runtime(model, {"x": np.array(1, np.float32)})


@pytest.mark.parametrize("rounding", ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
@pytest.mark.parametrize(
    "rule",
    ["asymmetric", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"],
)
def test_nearest_resizing_by_scales_that_f32_cannot_hold(sennit, rule, rounding):
    attributes = {"coordinate_transformation_mode": rule, "nearest_mode": rounding}
    inputs = {f"x{size}": counting(size) for size in (7, 24, 45, 300)}
    scales = [1 / 3, 0.6, 0.3, 2 / 3, 0.7, 1.2, 5 / 3, 2.2, 3, 1 / 7 + 1e-7]
    operands = [("", f"s{i}") for i in range(len(scales))] + [
        ("", "", f"n{n}") for n in (5, 9, 35, 110)
    ]
    weights = {f"s{i}": floats(scale) for i, scale in enumerate(scales)}
    weights |= {f"n{n}": ints(n) for n in (5, 9, 35, 110)}
    nodes = [
        helper.make_node("Resize", [x, *rest], [f"{x}_{rest[-1]}"], **attributes)
        for x in inputs
        for rest in operands
    ]
    model = model_from_nodes(nodes, inputs, [node.output[0] for node in nodes], weights)
    sennit.assert_matches_onnx_runtime(model, inputs, tolerance=0)
