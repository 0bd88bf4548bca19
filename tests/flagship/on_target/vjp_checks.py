"""The differential test: `grad` against `jax.vjp`, with ordinary values and with edge values.

By default each case runs in one of its types, which take turns. XLA_EXTRA_TEST_SWEEP=0/4 runs the
first quarter of the long sweep: every type, more values, and many more compositions.
XLA_EXTRA_TEST_SEED chooses other values, turns and compositions.
"""

import os
import unittest

import jax
import numpy as np
import xla_extra
from jax.extend import core

from differential import arrays, control, elementwise, harness, linear, primitives
from differential.compositions import composition, convolution
from differential.model import REAL, Case

CASES = [case for module in (elementwise, arrays, linear, control) for case in module.CASES]
SEED = int(os.environ.get("XLA_EXTRA_TEST_SEED", "0"))
SWEEP = os.environ.get("XLA_EXTRA_TEST_SWEEP")
PART, PARTS = map(int, (SWEEP or "0/1").split("/"))


class AgainstJax(unittest.TestCase):
    def check(self, trials, together):
        trials, found = trials[PART::PARTS], []
        for start in range(0, len(trials), together):
            found += harness.failures(trials[start : start + together], SEED, 12 if SWEEP else 4)
            if SWEEP:
                jax.clear_caches()
        self.assertFalse(found, "\n" + "\n".join(found))

    def test_each_operation(self):
        if SWEEP:
            trials = [(case, dtype) for case in CASES for dtype in case.types]
        else:
            turns = enumerate(CASES, SEED)
            trials = [(case, case.types[turn % len(case.types)]) for turn, case in turns]
        self.check(trials, together=24)

    def test_random_compositions(self):
        count, length = (80, 5) if SWEEP else (4, 2)
        cases = (composition([SEED, index], length) for index in range(count))
        self.check([(case, REAL[index // PARTS % 4]) for index, case in enumerate(cases)], 4)

    def test_random_convolutions(self):
        cases = (convolution([SEED, index]) for index in range(120 if SWEEP else 3))
        self.check([(case, "float64") for case in cases], together=10)

    def test_the_judge_rejects_what_is_not_a_subgradient(self):
        case, x, dy = Case("max", lambda x: x.max()), np.ones(4), np.ones(())

        def verdict(*gradient):
            actual, expected = ([dy], [np.array(gradient, float)]), ([dy], [x / 4])
            return harness.judge(case, [x], [dy], actual, expected, is_ordinary=False)

        self.assertIsNone(verdict(0, 1, 0, 0))
        for wrong in [(1, 1, 1, 1), (0, 0, 0, 0), (2, -1, 0, 0), (np.nan, 1, 0, 0)]:
            self.assertIn("the gradients", verdict(*wrong))


if SWEEP and PART == 0:

    class EveryPrimitive(unittest.TestCase):
        def test_each_has_a_case_or_a_reason(self):
            def names(jaxpr):
                for equation in jaxpr.eqns:
                    yield equation.primitive.name
                    for inner in core.jaxprs_in_params(equation.params):
                        yield from names(inner)

            rng, seen = np.random.default_rng(0), {*primitives.REFUSED, *primitives.WITHOUT_A_CASE}
            for case in CASES:
                inputs = case.draw(case.types[0], rng, at_edges=False)
                seen.update(names(jax.make_jaxpr(case.function)(*inputs).jaxpr))
            modules = (core.primitives, jax.lax, jax.lax.linalg)
            public = (each for module in modules for each in vars(module).values())
            self.assertEqual(
                {p.name for p in public if isinstance(p, core.Primitive)} - seen, set()
            )

        def test_those_that_are_not_supported_are_refused(self):
            for name, function in primitives.REFUSED.items():
                code = jax.jit(function).lower(np.eye(3)).as_text()
                with (
                    self.subTest(name),
                    self.assertRaisesRegex(xla_extra.EnzymeError, "custom call|trip count|rng"),
                ):
                    xla_extra.grad(code)
