"""Gives the soak program, `soak.cpp`, its two models."""

import subprocess

from tests.robustness.program import SENNIT, Program
from tests.robustness.specimens import from_text

#: The second is large enough to be divided among threads.
MODELS = (
    """g (float[1,2,6,6] x) => (float[] y) <float[2,2,1,3] w = {1,2,3,4,5,6,7,8,9,1,2,3}> {
      a = Conv(x, w)
      y = Softmax<axis = 1>(a)
    }""",
    """g (float[1,8,40,40] x) => (float[] y) {
      a = MaxPool<kernel_shape = [3,3], pads = [1,1,1,1]>(x)
      b = MaxPool<kernel_shape = [3,3], pads = [1,1,1,1]>(a)
      y = GlobalAveragePool(b)
    }""",
)


def check_soak(program: Program, _: range) -> bool:
    paths = [program.folder / f"soak{index}.onnx" for index in range(len(MODELS))]
    for path, graph in zip(paths, MODELS, strict=True):
        path.write_bytes(from_text(graph).SerializeToString())
    variables = {
        "SENNIT_CACHE_DIR": str(program.folder / "cache"),
        # The freed blocks that each thread keeps for itself would count as used.
        "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
    }
    soak = SENNIT.with_name("soak")
    return subprocess.run([soak, *paths], env=variables, check=False).returncode == 0
