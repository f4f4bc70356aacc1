"""A seeded sample of the checks `graphs` and `shaders` of `./dev robustness`."""

import numpy as np
import pytest

from tests.robustness.oracles import (
    check_random_graphs,
    check_random_shaders,
    check_random_subgroups,
)
from tests.robustness.program import Program
from tests.robustness.random_graphs import BFLOAT16, PLAIN_TYPES
from tests.robustness.random_layers import grow

GRAPHS = range(200)
# The checks limit the address space, of which a sanitizer needs terabytes.
pytestmark = pytest.mark.unsanitized


def test_random_graphs_agree_with_onnx_runtime(tmp_path):
    assert check_random_graphs(Program(tmp_path, 2), GRAPHS)


def test_random_shaders_agree_with_the_driver(tmp_path):
    assert check_random_shaders(Program(tmp_path, 2), range(50))


def test_random_shaders_with_subgroup_operations_agree_with_the_driver(tmp_path):
    assert check_random_subgroups(Program(tmp_path, 2), range(16))


def test_the_graphs_vary_and_one_wrong_element_fails_them():
    values = [value for seed in GRAPHS for value in grow(seed).values]
    assert {value.dtype for value in values} == {*PLAIN_TYPES, BFLOAT16}
    assert {0, 1, 17, 33, 49, 65} <= {size for value in values for size in value.shape}
    tried = [value for value in values if value.dtype == np.float32 and value.array.size]
    caught = 0
    for value in tried:
        wrong = value.array.copy()
        wrong.flat[-1] += 0.1 * max(1, abs(wrong.flat[-1]))
        assert value.agrees_with(value.array)
        caught += not value.agrees_with(wrong)
    assert caught > 0.98 * len(tried)
