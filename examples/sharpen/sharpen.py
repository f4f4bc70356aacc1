"""Sharpens a picture with a SPIR-V graph whose weights and bias are graph constants, and draws the
result next to the original with a compute shader. The two are compiled as one program."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import sennit

HERE = Path(__file__).resolve().parent
MARGIN = 8
WORKGROUP_SIDE = 16


def sharpening_weights(strength: float) -> NDArray[np.float32]:
    """An unsharp mask: each channel gains a multiple of its difference from a blur of itself."""
    itself = np.outer([0, 0, 1, 0, 0], [0, 0, 1, 0, 0])
    blur = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256
    taps = itself + strength * (itself - blur)
    return np.asarray(np.einsum("oi,yx->oyxi", np.eye(3), taps), np.float32)


def soft_rings(rows: int, columns: int) -> NDArray[np.float32]:
    y, x = np.ogrid[:rows, :columns]
    radius = np.hypot(y - rows / 2, x - columns / 2)[..., None]
    return np.asarray(0.5 + 0.15 * np.sin(radius / [1.5, 1.505, 1.51]), np.float32)


def load_drawing_shader(rows: int, columns: int) -> sennit.Model:
    height, width = rows + 2 * MARGIN, 2 * (columns + 2 * MARGIN)
    return sennit.load(
        HERE.parent / "shaders" / "draw_tensors.comp",
        groups=(-(-width // WORKGROUP_SIDE), -(-height // WORKGROUP_SIDE)),
        push={"rows": rows, "columns": columns},
        outputs={"picture": (np.uint8, (height, width, 4))},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where comparison.png goes")
    parser.add_argument("--strength", type=float, default=2.5)
    arguments = parser.parse_args()

    graph = sennit.load(HERE / "sharpen.spvasm")
    _, rows, columns, _ = graph.inputs[0].fixed_shape or ()
    # The graph's output is the shader's first tensor. Its second becomes a further input.
    program = sennit.chain(
        [graph, load_drawing_shader(rows, columns)],
        constants={"weights": sharpening_weights(arguments.strength), "bias": [0.02, 0.01, 0]},
    )
    soft = soft_rings(rows, columns)[None]
    picture = program.run({"soft": soft, "right": soft})["picture"]

    arguments.folder.mkdir(parents=True, exist_ok=True)
    file = arguments.folder / "comparison.png"
    Image.fromarray(picture).save(file, compress_level=1)
    print(f"Wrote {file}: sharpened on the left, the original on the right.")


if __name__ == "__main__":
    main()
