"""xla-extra beside JAX on the CPU: from process start to the first result, and a small call.

Start: a new interpreter imports the package, compiles or loads sin x + cos x, runs it on 16 floats
and exits. The wall time is the median of 9 runs of each, interleaved, after one to warm the disk.

Small call: 16 floats, NumPy in and NumPy out. JAX's is `np.asarray(jitted(x))`. The time is the
median of 31 interleaved batches of 2,000 calls.

Run it with buildtool's Python: it builds the wheel, and measures in a clean environment. Where
xla-extra, its CPU plugin and jax are installed already, it measures those.
"""

import subprocess
import sys

from timing import medians
from xla_wheel import run_installed

STABLEHLO = """
func.func @main(%x: tensor<16xf32>) -> tensor<16xf32> {
  %sine = stablehlo.sine %x : tensor<16xf32>
  %cosine = stablehlo.cosine %x : tensor<16xf32>
  %sum = stablehlo.add %sine, %cosine : tensor<16xf32>
  return %sum : tensor<16xf32>
}"""

COMMON = "import numpy as np; x = np.arange(16, dtype=np.float32)\n"
# Each defines `call`.
WAYS = {
    "jax.jit": "import jax, jax.numpy as jnp\n"
    "jax.config.update('jax_platforms', 'cpu')\n"
    "jitted = jax.jit(lambda x: jnp.sin(x) + jnp.cos(x))\n"
    "call = lambda: np.asarray(jitted(x))\n",
    "Client": f"import xla_extra; run = xla_extra.Client('cpu').compile({STABLEHLO!r})\n"
    "call = lambda: run(x)[0]\n",
    "kernels.sincos": "from xla_extra import kernels\ncall = lambda: kernels.sincos(x)\n",
}
CHECK = "assert np.allclose(call(), np.sin(x) + np.cos(x), atol=1e-6)"
BATCH = 2000


def median_of_each_way(task, turns):
    return dict(zip(WAYS, medians(list(map(task, WAYS.values())), turns), strict=True))


def process(code):
    return lambda: subprocess.run([sys.executable, "-c", COMMON + code + CHECK], check=True)


def batch(code):
    names = {}
    exec(COMMON + code + CHECK, names)
    return lambda: [names["call"]() for _ in range(BATCH)]


def report(title, times, scale, unit, target):
    base = times.pop("jax.jit")
    print(f"{title}: jax.jit {base * scale:.1f} {unit}")
    for name, each in times.items():
        print(f"  {name}: {each * scale:.1f} {unit}, {base / each:.2f}x as fast (target {target}x)")
    return all(base / each >= target for each in times.values())


def measure():
    starts, calls = median_of_each_way(process, 9), median_of_each_way(batch, 31)
    met = report("Start to first result", starts, 1e3, "ms", 2)
    return int(not (report("Small call", calls, 1e6 / BATCH, "us", 1) and met))


if __name__ == "__main__":
    sys.exit(run_installed(measure, __file__, ["cpu", "jax"]))
