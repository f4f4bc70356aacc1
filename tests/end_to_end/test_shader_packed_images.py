"""Image formats whose channels share a word, against lavapipe."""

import numpy as np
import pytest

from bench.dispatch import Binding, output
from harness import Sennit
from shader_harness import assert_matches_driver, dispatch_of, run_on_sennit

SIDE = 64
FORMATS = {"r11f_g11f_b10f": "", "rgb10_a2": "", "rgb10_a2ui": "u"}


def shader(name: str, statement: str) -> str:
    return f"""
        layout(local_size_x = 8, local_size_y = 8) in;
        layout(binding = 0, {name}) uniform {FORMATS[name]}image2D picture;
        layout(binding = 1) buffer Texels {{ {FORMATS[name]}vec4 texels[]; }};
        void main() {{
          ivec2 at = ivec2(gl_GlobalInvocationID);
          int i = at.y * {SIDE} + at.x;
          {statement};
        }}"""


@pytest.mark.parametrize("name", FORMATS)
def test_every_code_is_read(sennit: Sennit, name: str) -> None:
    codes = np.arange(SIDE * SIDE, dtype=np.uint32).reshape(SIDE, SIDE, 1) % 2048
    picture = Binding(codes | codes[::-1] << 11 | codes << 22, "image", "update", packed=name)
    texels = output(np.uint32 if FORMATS[name] else np.float32, SIDE * SIDE, 4)
    source = shader(name, "texels[i] = imageLoad(picture, at)")
    assert_matches_driver(sennit, dispatch_of(sennit, source, picture, texels, groups=(8, 8, 1)))


@pytest.mark.parametrize("name", FORMATS)
def test_any_number_is_written(sennit: Sennit, name: str) -> None:
    random = np.random.default_rng(0)
    if FORMATS[name]:
        texels = random.integers(0, [1024, 1024, 1024, 4], (SIDE * SIDE, 4)).astype(np.uint32)
    else:
        texels = random.uniform(-0.2, 1.2, (SIDE * SIDE, 4)).astype(np.float32)
        texels[::2] *= np.exp2(random.integers(-24, 20, texels[::2].shape))
        texels[1] = np.inf, -np.inf, 0, 1
    picture = Binding(np.zeros((SIDE, SIDE, 1), np.uint32), "image", "write", packed=name)
    source = shader(name, "imageStore(picture, at, texels[i])")
    dispatch = dispatch_of(
        sennit, source, picture, Binding(texels, access="update"), groups=(8, 8, 1)
    )
    expected = assert_matches_driver(sennit, dispatch)
    np.testing.assert_array_equal(
        run_on_sennit(sennit, dispatch, "--device", "vulkan")[0], expected[0]
    )
