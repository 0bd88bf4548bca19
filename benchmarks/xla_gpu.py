"""xla-extra's kernels beside JAX on a GPU, on 100 million float32 values that are already there.

Each time is the wall time of one Python call, to completion, with the result's allocation: the
median of 200, taking turns of 20 with the other side, after a turn to warm up. JAX jits its own
operations and waits with `block_until_ready`. The results are compared first. Waking from that
wait is much of JAX's time, so its time for each of ten calls queued at once is printed too.

The copy bandwidth is that of cuMemcpyDtoD on the same array, counting bytes read and written, and
timed in the same way. A kernel's share is the bytes that it must move, per second, over that.

Run it where `xla-extra[cuda13]` is installed.
"""

import ctypes
import os
import sys
from functools import partial

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy as np
import timing
from xla_extra import cuda, kernels

COUNT = 100_000_000
TARGET = 0.95
medians = partial(timing.medians, turns=10, calls=20)


def copy_bandwidth(source):
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    copy = cuda.DeviceArray(source.shape, source.dtype)
    addresses = [
        ctypes.c_void_p(each.__cuda_array_interface__["data"][0]) for each in (copy, source)
    ]

    def run():
        assert driver.cuMemcpyDtoD_v2(*addresses, ctypes.c_size_t(4 * COUNT)) == 0
        assert driver.cuStreamSynchronize(None) == 0

    return 8 * COUNT / medians([run])[0]


def sincos(x):
    return jnp.sin(x) + jnp.cos(x)


def main():
    hosts = 8 * np.random.default_rng(0).random((2, COUNT), np.float32)
    ours, theirs = list(map(cuda.put, hosts)), list(map(jax.device_put, hosts))
    bandwidth = copy_bandwidth(ours[0])
    print(f"{cuda.devices()[0].name}, JAX {jax.__version__}: copies at {bandwidth / 1e9:.0f} GB/s")

    def compare(name, kernel, function, input_count, arrays_moved):
        jitted, a, b = jax.jit(function), ours[:input_count], theirs[:input_count]
        np.testing.assert_allclose(kernel(*a).numpy(), jitted(*b), rtol=1e-5, atol=1e-5)
        mine, jaxs = medians([partial(kernel, *a), lambda: jitted(*b).block_until_ready()])
        [queued] = medians([lambda: [jitted(*b) for _ in range(10)][-1].block_until_ready()])
        print(
            f"  {name}: {mine * 1e6:.0f} us, JAX {jaxs * 1e6:.0f} us, {jaxs / mine:.2f}x as fast"
            f" (target {TARGET}x), {4 * COUNT * arrays_moved / mine / bandwidth:.0%} of a copy;"
            f" JAX queued {queued * 1e5:.0f} us"
        )
        return jaxs / mine >= TARGET

    met = [
        compare("sincos", kernels.sincos, sincos, 1, 2),
        compare("sincos.vjp", kernels.sincos.vjp, lambda x, dy: jax.vjp(sincos, x)[1](dy)[0], 2, 3),
        compare("reduce_sum", kernels.reduce_sum, jnp.sum, 1, 1),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
