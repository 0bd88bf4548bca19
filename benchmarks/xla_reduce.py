"""`reduce_sum` beside torch's `sum`, over each axis of a 10,000 by 10,000 array on a GPU.

Both read the same float32 memory. Each time is the wall time of one Python call, to completion,
with the result's allocation: the median of 400, taking turns of 20 with the other side, after a
turn to warm up. torch waits with its stream's `synchronize`, which is its cheapest wait. Our result
is compared with a sum in float64 first. The other shapes that are printed have no target.

Run it where xla-extra, and torch for CUDA, are installed.
"""

import sys

import numpy as np
import torch
from timing import medians
from xla_extra import cuda, kernels

COUNT = 100_000_000
SQUARE, OTHER_SHAPES = (10_000, 10_000), [(9_999, 9_999), (1_000_000, 100), (100, 1_000_000)]
TARGET = 0.95


def compare(ours, axis):
    """Prints both times, and returns how many times as fast ours is."""
    theirs, stream = torch.from_dlpack(ours), torch.cuda.current_stream()
    exact = theirs.sum(axis, dtype=torch.float64).cpu()
    np.testing.assert_allclose(kernels.reduce_sum(ours, axis).numpy(), exact, rtol=1e-5)
    tasks = lambda: kernels.reduce_sum(ours, axis), lambda: (theirs.sum(axis), stream.synchronize())
    mine, torchs = medians(tasks, turns=20, calls=20)
    print(
        f"  {ours.shape}, axis {axis}: {mine * 1e6:.1f} us, torch {torchs * 1e6:.1f} us,"
        f" {torchs / mine:.2f}x as fast"
    )
    return torchs / mine


def main():
    host = np.random.default_rng(0).random(COUNT, np.float32)
    print(f"{cuda.devices()[0].name}, torch {torch.__version__} (target {TARGET}x for {SQUARE})")
    ratios = {}
    for rows, columns in (SQUARE, *OTHER_SHAPES):
        array = cuda.put(host[: rows * columns].reshape(rows, columns))
        ratios[rows, columns] = [compare(array, axis) for axis in (0, 1)]
    return int(min(ratios[SQUARE]) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
