"""The command line's options for shaders."""

import numpy as np
import pytest
from PIL import Image

from harness import random_array

SCALE = """#version 450
layout(local_size_x = 8) in;
layout(constant_id = 3) const float bias = 0.0;
layout(set = 1, binding = 0) readonly buffer In { float x[]; } source;
layout(set = 0, binding = 2) buffer Out { float y[]; } target;
layout(push_constant) uniform Parameters { vec2 gains; uint count; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < count) {
    float value = source.x[i];
    if (value < 0.0) value *= gains.x; else value *= gains.y;
    target.y[i] += value + bias;
  }
}"""

INVERT = """#version 450
layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 0) uniform sampler2D photo;
layout(binding = 1, rgba8) writeonly uniform image2D negative;
void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xy);
  vec3 color = textureLod(photo, (vec2(at) + 0.5) / vec2(textureSize(photo, 0)), 0).rgb;
  imageStore(negative, at, vec4(1.0 - color, 1.0));
}"""

DISPATCH = ("--groups", "2", "--push", "gains=-1,2", "--push", "1=10")


@pytest.fixture
def scale(sennit):
    (sennit.folder / "scale.comp").write_text(SCALE)
    return "scale.comp"


def scaled(x):
    return np.where(np.arange(x.size) < 10, np.where(x < 0, -x, 2 * x), 0)


@pytest.mark.parametrize(("source", "target"), [("source", "target"), ("1.0", "0.2"), ("0", "2")])
def test_bindings_go_by_name_or_number_and_need_no_driver(sennit, scale, source, target):
    sennit.environment["VK_DRIVER_FILES"] = str(sennit.folder / "none.json")
    x = random_array(12)
    files = ("-i", f"{source}={sennit.save(x)}", "-o", f"{target}=y.npy")
    sennit.call("run", scale, *DISPATCH, "--output", f"{target}=f32:3x4", *files)
    np.testing.assert_array_equal(np.load(sennit.folder / "y.npy"), scaled(x).reshape(3, 4))


def test_an_output_starts_from_its_file_in_that_type(sennit, scale):
    x, y = random_array(12), random_array(12, seed=1)
    inputs = {"source": x, "target": y.view(np.uint8).reshape(6, 8)}
    (result,) = sennit.run(scale, inputs, *DISPATCH, "--spec", "3=0.5")
    assert (result.dtype, result.shape) == (np.uint8, (6, 8))
    expected = y + scaled(x) + 0.5 * (np.arange(12) < 10)
    np.testing.assert_allclose(result.ravel().view(np.float32), expected, atol=1e-6)


def test_pictures_go_in_and_out(sennit):
    (sennit.folder / "invert.comp").write_text(INVERT)
    photo = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
    Image.fromarray(photo).save(sennit.folder / "photo.png")
    options = ("--groups", "2,1,1", "--output", "1=rgba8:3x8", "--sampler", "0=nearest,mirror")
    sennit.call("run", "invert.comp", *options, "-i", "photo.png", "-o", "negative.png")
    with Image.open(sennit.folder / "negative.png") as negative:
        expected = 255 - np.hstack([photo, photo[:, ::-1]])
        np.testing.assert_array_equal(np.asarray(negative)[..., :3], expected)


def test_info_lists_bindings_and_constants(sennit, scale):
    info = sennit.json("info", scale)
    assert info["format"] == "shader"
    writable = {binding["name"]: binding["is_writable"] for binding in info["bindings"]}
    assert writable == {"source": False, "target": True}
    assert [(each["id"], each["name"]) for each in info["specialization_constants"]] == [
        (3, "bias")
    ]
    assert [each["name"] for each in info["push_constants"]] == ["gains", "count"]
    assert "Push constants" in sennit.call("info", scale).stdout


def test_explain_needs_no_options_and_counts_the_blends(sennit, scale):
    plan = sennit.json("explain", scale)
    assert (plan["selects"], plan["mask_ops"]) == (1, 0)
    dump = sennit.call("explain", scale, "--dump", "vectorize").stdout
    assert dump.index("phi") < dump.rindex("select")


def test_bench_and_check_make_up_inputs(sennit, scale):
    options = (scale, *DISPATCH, "--shape", "source=12", "--output", "2=f32:12")
    assert sennit.json("bench", *options, "--seconds", 0)["runs"] > 0
    assert sennit.json("check", *options)["passed"]
    assert sennit.json("explain", *options)["copies"] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--groups", "1,2,3,4"), "workgroup counts"),
        (("--groups", "-1"), "workgroup counts"),
        (("--push", "gains"), "NAME=V"),
        (("--push", "count=x"), "expected a number"),
        (("--push", "count=1", "--push", "count=2"), "twice"),
        (("--spec", "bias=1"), "the number of a specialization constant"),
        (("--spec", "4=1"), "specialization constant 4"),
        (("--output", "2=f32"), "TYPE:SHAPE"),
        (("--output", "2=rgb9:2x2"), "image format"),
        (("--output", "2=rgba8:2x2x4"), "ROWSxCOLUMNS"),
        (("--sampler", "0=cubic"), "nearest or linear"),
        ((*DISPATCH, "-i", "source=x.npy"), "-i or --output"),
        (("--push", "0=1,1", "--push", "1=1", "-i", "x.npy", "-i", "x.npy"), "group"),
    ],
)
def test_wrong_options_are_named(sennit, scale, options, message):
    np.save(sennit.folder / "x.npy", random_array(12))
    assert message in sennit.error("run", scale, *options)
