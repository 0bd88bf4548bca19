import io
import re
import unittest
from functools import partial
from pathlib import Path

import numpy as np
import xla_extra

from common import assert_close, kernel_program, program, values

CLIENT = xla_extra.Client("cpu")


class Grad(unittest.TestCase):
    def test_each_input_gets_a_gradient(self):
        code = program("3xf64", "%r = stablehlo.multiply %a, %b : TYPE")
        a, b, dy = (values(3, np.float64, seed=seed) for seed in range(3))
        assert_close(CLIENT.compile(xla_extra.grad(code))(a, b, dy), [dy * b, dy * a], np.float64)
        swapped = CLIENT.compile(xla_extra.grad(code, argnums=(1, 0), with_value=True))
        assert_close(swapped(a, b, dy), [a * b, dy * a, dy * b], np.float64)

    def test_a_second_derivative(self):
        sine = xla_extra.grad(program("f32", "%r = stablehlo.sine %a : TYPE"), argnums=0)
        second = CLIENT.compile(xla_extra.grad(sine, argnums=0))
        assert_close(second(0.5, 0, 1, 1), [-np.sin(0.5)], np.float32)

    def test_a_program_from_jax_with_a_loop_a_call_and_integers(self):
        import jax

        def function(x, shift):
            grown = jax.lax.fori_loop(0, 3, lambda _, y: jax.numpy.sin(y) * x, x)
            return jax.nn.relu(grown - 0.5).sum() * shift, shift + 1

        x, shift = values(6), np.int32(3)
        code = xla_extra.grad(jax.jit(function).lower(x, shift).as_text())
        expected = jax.grad(lambda x: function(x, shift)[0])(x)
        assert_close(CLIENT.compile(code)(x, shift, 1.0), [expected], np.float32)

    def test_a_scan_stays_a_loop_with_either_width_of_counter(self):
        import jax

        power = jax.jit(lambda x: jax.lax.scan(lambda y, _: (y * x, None), x, length=99_999)[0])
        for is_wide in (False, True):
            with jax.enable_x64(is_wide):
                code = xla_extra.grad(power.lower(1.0).as_text())
            self.assertEqual(code.count("stablehlo.while"), 2)
            self.assertEqual(CLIENT.compile(code)(1, 1), [100_000])

    def test_bytecode_and_portable_artifacts(self):
        import jax

        def function(x):
            return jax.lax.erf(jax.lax.top_k(x, 2)[0]).sum()

        x, bytecode = values(5, high=1), io.BytesIO()
        jax.jit(function).lower(x).compiler_ir().operation.write_bytecode(bytecode)
        portable = jax.export.export(jax.jit(function))(x).mlir_module_serialized
        for code in (bytecode.getvalue(), portable):
            actual = CLIENT.compile(xla_extra.grad(code))(x, 1.0)
            assert_close(actual, [jax.grad(function)(x)], np.float32)
        with self.assertRaisesRegex(xla_extra.EnzymeError, "cannot read this program"):
            xla_extra.grad(portable[:-9])

    def test_an_operation_that_only_the_generic_form_can_spell(self):
        whole = """%r = "stablehlo.dynamic_slice"(%b) {slice_sizes = array<i64>} : (TYPE) -> TYPE"""
        code = xla_extra.grad(program("f32", whole), with_value=True)
        self.assertEqual(CLIENT.compile(code)(1, 2, 3), [2, 0, 3])

    def test_corners_and_saturation(self):
        """These are the choices that the manual states. At some of them JAX's answer is NaN."""
        import jax
        import jax.numpy as jnp

        expected = [
            (jnp.max, [2, 2, 1], [0.5, 0.5, 0]),
            (jnp.abs, [-1, 0, 1], [-1, 1, 1]),
            (jax.nn.softplus, [0, -800, 800], [0.5, 0, 1]),
            (jnp.linalg.norm, [0, 0, 0], [0, 0, 0]),
            (jnp.sqrt, [0, 1, 4], [np.inf, 0.5, 0.25]),
            (lambda x: jnp.sqrt(x * x + -9.0), [3, 5, 5], [np.inf, 1.25, 1.25]),
            (jnp.prod, [0, 2, 3], [6, 0, 0]),
            (lambda x: jnp.where(x > 0, jnp.sqrt(x), 0), [-1, 0, 4], [0, 0, 0.25]),
            (
                lambda x: jnp.where(x < 1, 2 * x, jnp.where(x < 9, jnp.sqrt(x), x)),
                [0, 4, 16],
                [2, 0.25, 1],
            ),
            (lambda x: jax.nn.sigmoid(x) * 1024, [-10, -12, -20], [0.04649, 0.00629, 0]),
        ]
        functions, points, gradients = zip(*expected, strict=True)
        total = jax.jit(lambda *xs: [f(x).sum() for f, x in zip(functions, xs, strict=True)])
        run = CLIENT.compile(xla_extra.grad(total.lower(*np.float16(points)).as_text()))
        actual = run(*np.float16(points), *[1.0] * len(points))
        np.testing.assert_allclose(actual, gradients, rtol=1e-2, atol=1e-2)

    def test_the_gradient_through_one_of_our_kernels(self):
        x, dy = values((2, 3)), values(2, seed=1)
        code = kernel_program("reduce_sum", 1, ["2x3xf32"], "2xf32")
        assert_close(CLIENT.compile(xla_extra.grad(code))(x, dy), [np.c_[dy, dy, dy]], np.float32)

    def test_only_what_needs_a_gradient_is_refused(self):
        opaque = """%c = stablehlo.custom_call @opaque(%b) : (TYPE) -> TYPE
            %r = stablehlo.multiply %a, %c : TYPE"""
        self.assertIn("@opaque", xla_extra.grad(program("f32", opaque), argnums=0))

    def test_the_manual_lists_every_operation_on_the_right_side(self):
        from jaxlib.mlir.dialects import stablehlo
        from xla_extra._autodiff import control_flow, enzyme, rewrites, rules

        page = (Path(__file__).parents[3] / "docs" / "gradients.md").read_text(encoding="utf-8")
        supported, refused = (
            set(re.findall(r"`([\w-]+)`", page.partition(f"## {title}\n")[2].partition("\n## ")[0]))
            for title in ("What is supported", "What is refused")
        )
        classes = (each for name, each in vars(stablehlo).items() if name.endswith("Op"))
        everything = {each.OPERATION_NAME.partition(".")[2] for each in classes}
        tables = {*rules.RULES, *enzyme.RIGHT_WHEN, *rewrites.REWRITES, *control_flow.CONTROL_FLOW}
        handled = {name.partition(".")[2] for name in tables if not name.startswith("@")}
        self.assertEqual(everything - supported - refused, set())
        self.assertEqual(handled - supported, set())

    def test_loops_of_every_form_agree_with_python_loops(self):
        import jax

        def advance(other, count, y, step):
            return other + count % 2, count + step, jax.numpy.sin(y) * y + other

        def as_loop(x, start, step, order):
            def body(state):
                return tuple(advance(*(state[i] for i in order), step)[i] for i in order)

            first = tuple((7, start, x)[i] for i in order)
            return jax.lax.while_loop(lambda state: state[order[1]] < 6, body, first)[2]

        def unrolled(x, start, step):
            state = (7, start, x)
            while state[1] < 6:
                state = advance(*state, step)
            return state[2]

        counter_first, counter_second = (1, 0, 2), (0, 1, 2)
        for start, step, order in [
            (0, 1, counter_first),
            (0, 1, counter_second),
            (2, 1, counter_first),
            (0, 2, counter_first),
            (0, 4, counter_first),
            (1, 2, counter_second),
        ]:
            with self.subTest(start=start, step=step, order=order), jax.enable_x64(True):
                lowered = jax.jit(partial(as_loop, start=start, step=step, order=order)).lower(1.1)
                [actual] = CLIENT.compile(xla_extra.grad(lowered.as_text()))(1.1, 1)
                np.testing.assert_allclose(actual, jax.grad(unrolled)(1.1, start, step), rtol=1e-9)

    def test_a_loop_of_unknown_length_is_refused(self):
        import jax

        with jax.enable_x64(True):
            power = jax.jit(lambda x, n: jax.lax.fori_loop(0, n, lambda _, y: y * y, x))
            code = power.lower(1.0, 3).as_text()
        with self.assertRaisesRegex(xla_extra.EnzymeError, "trip count is not a constant"):
            xla_extra.grad(code)

    def test_errors(self):
        opaque = "%r = stablehlo.custom_call @opaque(%a) : (TYPE) -> TYPE"
        bits = """%i = stablehlo.bitcast_convert %a : (TYPE) -> tensor<i32>
            %r = stablehlo.bitcast_convert %i : (tensor<i32>) -> TYPE"""
        recursive = "%r = func.call @main(%b, %a) : (TYPE, TYPE) -> TYPE"
        for error, message, code, options in [
            (xla_extra.EnzymeError, "a float from the bits of another", program("f32", bits), {}),
            (xla_extra.EnzymeError, "recursive", program("f32", recursive), {}),
            (xla_extra.EnzymeError, "has a dynamic shape", program("?xf32"), {}),
            (TypeError, "must be str or bytes, not NoneType", None, {}),
            (xla_extra.EnzymeError, "stablehlo.plus", program("f32", "%r = stablehlo.plus"), {}),
            (xla_extra.EnzymeError, "no function called main", "", {}),
            (xla_extra.EnzymeError, "custom call @opaque at line 2", program("f32", opaque), {}),
            (ValueError, "needs a floating-point input", program("i32"), {}),
            (ValueError, "2 is not a floating-point input", program("f32"), {"argnums": 2}),
        ]:
            with self.subTest(message), self.assertRaisesRegex(error, message):
                xla_extra.grad(code, **options)
