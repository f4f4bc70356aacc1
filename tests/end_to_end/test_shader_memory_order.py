"""`coherent` and memory barriers reach the Vulkan device, and hold on the CPU's threads."""

import numpy as np
import pytest

from bench.dispatch import Binding, output, sennit_arguments
from shader_harness import dispatch_of, run_on_sennit

GROUPS = 500
#: The workgroup that finishes last adds up what the others wrote.
LAST_ONE_SUMS = """
    layout(binding = 0) coherent buffer Parts { uint parts[]; };
    layout(binding = 1) coherent buffer Totals { uint finished, total; };
    void main() {
      parts[gl_WorkGroupID.x] = gl_WorkGroupID.x + 1;
      memoryBarrierBuffer();
      if (atomicAdd(finished, 1) == gl_NumWorkGroups.x - 1) {
        memoryBarrierBuffer();
        uint sum = 0;
        for (uint i = 0; i < gl_NumWorkGroups.x; ++i) sum += parts[i];
        total = sum;
      }
    }"""


@pytest.fixture
def summing(sennit):
    bindings = Binding(np.zeros(GROUPS, np.uint32), access="update"), output(np.uint32, 2)
    return dispatch_of(sennit, LAST_ONE_SUMS, *bindings, groups=(GROUPS, 1, 1))


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_the_last_workgroup_sees_what_the_others_wrote(sennit, summing, device):
    _, totals = run_on_sennit(sennit, summing, "--device", device, "--threads", 2)
    assert totals.tolist() == [GROUPS, GROUPS * (GROUPS + 1) // 2]


def test_the_code_has_the_fences(sennit, summing):
    explain = "explain", *sennit_arguments(summing, sennit.folder), "--dump"
    spirv = sennit.call(*explain, "assembly", "--device", "vulkan").stdout
    assert "Coherent" in spirv
    assert spirv.count("OpMemoryBarrier") == 2
    assert "fence" in sennit.call(*explain, "llvm", "--target", "neon").stdout
