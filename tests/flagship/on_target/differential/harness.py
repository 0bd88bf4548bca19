"""Runs cases through `grad` and through `jax.vjp`, and judges the differences."""

import zlib

import jax
import jax.numpy as jnp
import numpy as np
import xla_extra

from .model import is_float

CLIENT = xla_extra.Client("cpu")
# By the machine epsilon of bfloat16, float16, float32 and float64.
TOLERANCES = {2.0**-7: 5e-2, 2.0**-10: 1e-2, 2.0**-23: 2e-5, 2.0**-52: 1e-11}


def failures(trials, seed, draws):
    """Returns a line for each (case, type) that fails. They share one program, to save time."""
    try:
        return _compare(trials, seed, draws)
    except (xla_extra.EnzymeError, xla_extra.XlaError) as error:
        if len(trials) == 1:
            return [f"{trials[0][0].name} in {trials[0][1]}: {error}"]
        return [line for each in trials for line in failures([each], seed, draws)] or [str(error)]


def _compare(trials, seed, draws):
    cases = [case for case, _ in trials]
    rngs = [np.random.default_rng([seed, zlib.crc32(case.name.encode())]) for case in cases]

    def draw(at_edges):
        return [c.draw(dtype, rng, at_edges) for (c, dtype), rng in zip(trials, rngs, strict=True)]

    def together(inputs):
        return [_floats(c.function(*each)) for c, each in zip(cases, inputs, strict=True)]

    @jax.jit
    def theirs(inputs, dys):
        return list(map(_vjp, cases, inputs, dys))

    lowered = jax.jit(together, keep_unused=True).lower(draw(False))
    ours = CLIENT.compile(xla_extra.grad(lowered.as_text(), with_value=True))
    found = {}
    for turn in range(draws):
        inputs = draw(at_edges=turn % 2)
        dys = [[_dy(y, rng) for y in ys] for ys, rng in zip(lowered.out_info, rngs, strict=True)]
        expected = jax.device_get(theirs(inputs, dys))
        shape = jax.tree.structure(tuple(zip(*expected, strict=True)))
        values, gradients = shape.unflatten(ours(*jax.tree.leaves((inputs, dys))))
        actual = zip(values, gradients, strict=True)
        for (case, dtype), *facts in zip(trials, inputs, dys, actual, expected, strict=True):
            if why := judge(case, *facts, is_ordinary=turn % 2 == 0):
                found.setdefault(f"{case.name} in {dtype}", why)
    return [f"{name}, seed {seed}: {why}" for name, why in found.items()]


def _floats(tree):
    return [leaf for leaf in jax.tree.leaves(tree) if is_float(leaf)]


def _dy(y, rng):
    real, imaginary = rng.uniform(0.5, 1.5, (2, *y.shape)) * rng.choice([-1, 1], (2, *y.shape))
    return np.asarray(real + 1j * imaginary if y.dtype.kind == "c" else real).astype(y.dtype)


def _vjp(case, inputs, dys):
    """Returns JAX's values, and its gradients in the convention of `grad`."""

    def of_floats(*floats):
        rest = iter(floats)
        arguments = (next(rest) if is_float(x) else x for x in inputs)
        return _floats((case.reference or case.function)(*arguments))

    ys, pull_back = jax.vjp(of_floats, *_floats(inputs))
    gradients = pull_back([jnp.conj(dy).astype(y.dtype) for dy, y in zip(dys, ys, strict=True)])
    return ys, list(map(jnp.conj, gradients))


def _flat(arrays):
    return np.concatenate([np.asarray(x).astype(complex).ravel() for x in arrays])


def judge(case, inputs, dys, actual, expected, is_ordinary):
    """Returns what is wrong, or None. Where JAX's answer is NaN, any answer passes."""
    if [x.dtype for x in actual[1]] != [x.dtype for x in expected[1]]:
        return "the types differ"
    eps = max(float(jnp.finfo(x.dtype).eps) for x in (*actual[0], *actual[1]))
    tolerance = TOLERANCES[eps]
    (value, ours), (their_value, theirs) = map(_flat, actual), map(_flat, expected)
    if is_ordinary and not np.isfinite(theirs).any():
        return "JAX's gradient is nowhere finite, so the case tests nothing"
    is_value_right = _agree(value, their_value, tolerance).all()
    is_right = _agree(ours, theirs, tolerance)
    if is_value_right and is_right.all():
        return None
    # JAX rounds too, and at a corner it may have chosen another subgradient.
    wide = [x.astype(np.result_type(x.dtype, float)) if is_float(x) else x for x in inputs]
    exact = jax.jit(lambda point: _vjp(case, point, dys))
    true_value, true = map(_flat, exact(wide))
    if not is_value_right and not _as_near(value, their_value, true_value, tolerance).all():
        return f"at {inputs} the value is {value}, and JAX's is {their_value}"
    is_right |= _as_near(ours, theirs, true, tolerance)
    if is_right.all() or _is_subgradient(ours, ~is_right, exact, wide, tolerance):
        return None
    at = np.flatnonzero(~is_right)
    return f"at {inputs} the gradients {at} are {ours[at]}, and JAX's are {theirs[at]}"


def _scale(numbers):
    """A sum's rounding error goes with the size of its terms, for which this is a stand-in."""
    sizes = np.abs(numbers[np.isfinite(numbers) & (numbers != 0)])
    return max(np.median(sizes) if len(sizes) else 0, 1e-2)


def _agree(ours, theirs, tolerance):
    with np.errstate(invalid="ignore"):
        is_close = np.abs(ours - theirs) <= tolerance * (np.abs(theirs) + _scale(theirs))
    return np.where(np.isfinite(theirs), is_close, np.isnan(theirs) | ~np.isfinite(ours))


def _as_near(ours, theirs, true, tolerance):
    """Says where ours is right by float64, or has an error like the worst of JAX's."""
    with np.errstate(invalid="ignore"):
        weight = np.abs(true) + _scale(true)
        errors = np.abs(theirs - true) / weight
        worst = errors[errors < 0.5].max(initial=0)
        return np.abs(ours - true) <= max(tolerance, 4 * worst) * weight


def _is_subgradient(ours, differs, exact, point, tolerance):
    """A subgradient lies among the gradients at points nearby, in whichever direction one looks."""
    rng = np.random.default_rng(0)

    def nearby():
        moved = [x + 1e-9 * rng.normal(size=x.shape) if is_float(x) else x for x in point]
        return _flat(exact(moved)[1])[differs]

    samples, count = np.array([nearby() for _ in range(400)]), differs.sum()
    directions = np.vstack([np.eye(count), np.ones(count), rng.normal(size=(8, count))])
    slack = tolerance * np.linalg.norm(directions, axis=1) * _scale(samples) + 1e-6
    for part in (np.real, np.imag):
        seen, found = part(samples) @ directions.T, directions @ part(ours[differs])
        if not np.all((seen.min(0) - slack <= found) & (found <= seen.max(0) + slack)):
            return False
    return True
