"""The options for loading a compute shader."""

import pytest

import sennit

SHADER = b"""#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 32) in;
layout(binding = 0) writeonly buffer Sums { uint sums[]; };
void main() { sums[gl_LocalInvocationID.x] = subgroupAdd(1u); }"""


@pytest.mark.parametrize("size", [4, 32])
def test_the_subgroup_size(size):
    model = sennit.compile(SHADER, groups=1, outputs={"sums": ("u32", [32])}, subgroup_size=size)
    assert model.run({})["sums"].tolist() == [size] * 32
