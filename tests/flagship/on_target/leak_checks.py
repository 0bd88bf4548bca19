import contextlib
import gc
import os
import unittest
from functools import partial
from pathlib import Path

import numpy as np
import xla_extra
from xla_extra import kernels

from common import DEVICE, program, values

CALLS, WARM_UP = 100_000, 5_000
# XLA's CUDA plugin frees its own records about once in 90,000 calls, so its memory grows for the
# first two such periods. A leak would show in every round.
ROUNDS = 4 if DEVICE == "cuda" else 1


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


class Leaks(unittest.TestCase):
    def assert_no_growth(self, name, call):
        """The smallest leak, one block of malloc's for each call, is twice what is allowed."""
        for _ in range(WARM_UP):
            call()
        for _ in range(ROUNDS):
            before = resident_bytes()
            for _ in range(CALLS):
                call()
            growth = resident_bytes() - before
            print(f"{name} on {DEVICE}: {growth} more bytes after {CALLS} calls")
            if growth < CALLS * 16:
                break
        self.assertLess(growth, CALLS * 16)

    def test_runs(self):
        client, a = xla_extra.Client(DEVICE), values(16)
        add = client.compile(program("16xf32"))
        self.assert_no_growth("run", partial(add, a, a))
        self.assert_no_growth("on_device", lambda: add.on_device(client.put(a), a)[0].numpy())

    def test_sharing(self):
        client = xla_extra.Client(DEVICE)
        buffer = client.put(values(16))
        self.assert_no_growth("sharing", lambda: client.from_dlpack(buffer))

    def test_kernels_and_their_errors(self):
        x, dy = values((2, 3, 4)), np.ones((1, 3), np.float32)

        def call():
            kernels.reduce_mean(x, (0, 2), device=DEVICE)
            kernels.reduce_sum.vjp(x, dy, device=DEVICE)
            kernels.atomic_max.vjp(x, 1, device=DEVICE)
            with contextlib.suppress(xla_extra.KernelAssertionError):
                kernels.checked_sqrt(-x, device=DEVICE)

        self.assert_no_growth("kernels", call)
