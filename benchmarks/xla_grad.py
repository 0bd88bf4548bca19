"""`xla_extra.grad` beside `jax.grad` on the CPU, for an MLP, attention and a 200-step RNN.

Running: both gradient programs are compiled by the XLA in jaxlib and called on arrays that it
already holds, so only the programs differ. Each time is the best of 200 calls, in turns of 5 with
the other side. The results are compared first. The time in `Client`, whose XLA is another build, is
printed too, and has no target.

Getting ready: from the Python function to an executable, with JAX's caches cleared. Ours is JAX's
lowering of the function, `grad` with its Enzyme process, and `Client.compile`. JAX's is the
lowering and compiling of `jax.grad`. Each time is the best of 7, in turns.

Run it with buildtool's Python: it builds the wheel, and measures in a clean environment. Where
xla-extra[cpu,enzyme,jax] is installed already, it measures that.
"""

import sys

from timing import samples
from xla_wheel import run_installed

RUN_TARGET, READY_TARGET = 1.15, 3


def models():
    """Returns each loss, the shapes of its inputs, and how many of those get a gradient."""
    import jax
    import jax.numpy as jnp

    def mlp(w1, b1, w2, b2, w3, x, labels):
        hidden = jax.nn.relu(jax.nn.relu(x @ w1 + b1) @ w2 + b2)
        return -(jax.nn.log_softmax(hidden @ w3) * labels).sum(1).mean()

    def attention(wq, wk, wv, x):
        q, k, v = ((x @ w).reshape(4, 256, 4, 32) for w in (wq, wk, wv))
        weights = jax.nn.softmax(jnp.einsum("bqhd,bkhd->bhqk", q, k) / 32**0.5)
        return (jnp.einsum("bhqk,bkhd->bqhd", weights, v) ** 2).mean()

    def rnn(wh, wx, b, xs):
        def step(h, x):
            h = jnp.tanh(h @ wh + x @ wx + b)
            return h, h

        return (jax.lax.scan(step, jnp.zeros((32, 128)), xs)[1] ** 2).mean()

    layers = [(784, 512), (512,), (512, 512), (512,), (512, 10)]
    return {
        "MLP": (mlp, [*layers, (256, 784), (256, 10)], 5),
        "Attention": (attention, [(128, 128)] * 3 + [(4, 256, 128)], 3),
        "RNN": (rnn, [(128, 128), (64, 128), (128,), (200, 32, 64)], 3),
    }


def compare(name, loss, shapes, count):
    import jax
    import numpy as np
    import xla_extra
    from jax.extend import backend

    rng, client, argnums = np.random.default_rng(0), xla_extra.Client("cpu"), range(count)
    arrays = [rng.standard_normal(shape, np.float32) / shape[0] ** 0.5 for shape in shapes]

    def our_program():
        jax.clear_caches()
        return xla_extra.grad(jax.jit(loss).lower(*arrays).as_text(), argnums=argnums)

    def their_executable():
        jax.clear_caches()
        return jax.jit(jax.grad(loss, tuple(argnums))).lower(*arrays).compile()

    ready, jax_ready = map(
        min, samples([lambda: client.compile(our_program()), their_executable], 7)
    )

    code, device, inputs = our_program(), jax.devices("cpu")[0], [*arrays, np.float32(1)]
    ours = device.client.compile_and_load(code, [device], backend.get_compile_options(1, 1))
    theirs, in_client = their_executable().runtime_executable(), client.compile(code)
    held, buffers = jax.device_put(inputs, device), list(map(client.put, inputs))
    tasks = [
        lambda: jax.block_until_ready(ours.execute(held)),
        lambda: jax.block_until_ready(theirs.execute(held[:-1])),
        lambda: in_client.on_device(*buffers),
    ]
    for mine, exact, clients in zip(*(task() for task in tasks), strict=True):
        np.testing.assert_allclose([mine, clients], [exact] * 2, atol=1e-4 * abs(exact).max())
    run, jax_run, client_run = map(min, samples(tasks, 40, 5))

    has_ready_target = name == "RNN"
    print(
        f"{name}: runs in {run * 1e3:.2f} ms, JAX {jax_run * 1e3:.2f} ms, ratio {run / jax_run:.2f}"
        f" (target {RUN_TARGET}); in Client {client_run * 1e3:.2f} ms\n"
        f"  ready in {ready * 1e3:.0f} ms, JAX {jax_ready * 1e3:.0f} ms,"
        f" ratio {ready / jax_ready:.2f}"
        + (f" (target {READY_TARGET})" if has_ready_target else "")
    )
    is_ready_in_time = not has_ready_target or ready <= READY_TARGET * jax_ready
    return run <= RUN_TARGET * jax_run and is_ready_in_time


def measure():
    met = [compare(name, *model) for name, model in models().items()]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(run_installed(measure, __file__, ["cpu", "enzyme", "jax"]))
