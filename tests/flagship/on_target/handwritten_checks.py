"""`grad` against finite differences, on StableHLO that JAX does not write."""

import unittest

import numpy as np
import xla_extra

from common import values

CLIENT = xla_extra.Client("cpu")
TYPES = {"$M": "4x4xf64", "$V": "4xf64", "$S": "f64", "$C": "1x4x4xf64", "$I": "i32"}
NORM = "{epsilon = 0.01 : f32, feature_index = 1 : i64}"


def region(count, body, result="%z: $S"):
    arguments = ", ".join(f"%{name}: $S" for name in "pqst"[:count])
    return f"{{ ^bb0({arguments}): {body} \n stablehlo.return {result} }}"


def indices(*numbers):
    return f"%i = stablehlo.constant dense<{list(numbers)}> : tensor<{len(numbers)}xi32>"


def convolution(window, result):
    return f"""%x = stablehlo.reshape %m : ($M) -> $C
        %k = stablehlo.slice %n [0:2, 0:4] : ($M) -> tensor<2x4xf64>
        %w = stablehlo.reshape %k : (tensor<2x4xf64>) -> tensor<2x4x1xf64>
        %r = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
          window = {{{window}}} {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
          : ($C, tensor<2x4x1xf64>) -> {result}"""


PRODUCT = region(2, "%z = stablehlo.multiply %p, %q : $S")
SUM = region(2, "%z = stablehlo.add %p, %q : $S")
LESS = region(2, "%z = stablehlo.compare LE, %p, %q : ($S, $S) -> tensor<i1>", "%z: tensor<i1>")
CROSSED = region(
    4, "%y = stablehlo.multiply %p, %t : $S \n %z = stablehlo.add %q, %s : $S", "%y, %z: $S, $S"
)
# Each makes %r, whose type ends it, from the matrices %m and %n, the vector %v and the scalar %c.
PROGRAMS = {
    "batch_norm_inference": f"""%r = "stablehlo.batch_norm_inference"(%m, %v, %v, %v, %v) {NORM}
        : ($M, $V, $V, $V, $V) -> $M""",
    "batch_norm_training": f"""%y:3 = "stablehlo.batch_norm_training"(%m, %v, %v) {NORM}
        : ($M, $V, $V) -> ($M, $V, $V)
        %r = "stablehlo.batch_norm_inference"(%y#0, %y#1, %v, %v, %y#2) {NORM}
        : ($M, $V, $V, $V, $V) -> $M""",
    "batch_norm_grad": f"""%y:3 = "stablehlo.batch_norm_grad"(%m, %v, %v, %v, %n) {NORM}
        : ($M, $V, $V, $V, $M) -> ($M, $V, $V)
        %r = "stablehlo.batch_norm_inference"(%y#0, %y#1, %y#2, %v, %v) {NORM}
        : ($M, $V, $V, $V, $V) -> $M""",
    "broadcast and dot": """%b = stablehlo.broadcast %v, sizes = [4] : ($V) -> $M
        %r = stablehlo.dot %b, %m : ($M, $M) -> $M""",
    "einsum": '%r = stablehlo.einsum %m, %n, config = "ab,cb->ac" : ($M, $M) -> $M',
    "einsum with a sum": '%r = stablehlo.einsum %m, %v, config = "ab,b->b" : ($M, $V) -> $V',
    "torch_index_select": f"""{indices(3, 0, 3, 1)}
        %r = "stablehlo.torch_index_select"(%m, %i) {{dim = 1 : i64, batch_dims = 0 : i64}}
        : ($M, tensor<4xi32>) -> $M""",
    "dynamic_reshape": f"""{indices(1, 4, 4)}
        %r = stablehlo.dynamic_reshape %m, %i : ($M, tensor<3xi32>) -> $C""",
    "map": f"""%r = "stablehlo.map"(%m, %n) ({PRODUCT}) {{dimensions = array<i64: 0, 1>}}
        : ($M, $M) -> $M""",
    "tuple": """%t = stablehlo.tuple %m, %v : tuple<$M, $V>
        %r = stablehlo.get_tuple_element %t[1] : (tuple<$M, $V>) -> $V""",
    "convert from complex": """%z = stablehlo.complex %m, %n : tensor<4x4xcomplex<f64>>
        %y = stablehlo.multiply %z, %z : tensor<4x4xcomplex<f64>>
        %r = stablehlo.convert %y : (tensor<4x4xcomplex<f64>>) -> $M""",
    "complex sine and cosine": """%z = stablehlo.complex %m, %n : tensor<4x4xcomplex<f64>>
        %x = stablehlo.sine %z : tensor<4x4xcomplex<f64>>
        %y = stablehlo.cosine %x : tensor<4x4xcomplex<f64>>
        %r = stablehlo.imag %y : (tensor<4x4xcomplex<f64>>) -> $M""",
    "logistic": "%r = stablehlo.logistic %m : $M",
    "if": """%b = stablehlo.compare GT, %c, %c : ($S, $S) -> tensor<i1>
        %r = "stablehlo.if"(%b) ({ stablehlo.return %m : $M },
          { %e = stablehlo.multiply %m, %n : $M \n stablehlo.return %e : $M })
        : (tensor<i1>) -> $M""",
    "composite": """%r = stablehlo.composite "my.square" %m {decomposition = @square}
        : ($M) -> $M""",
    "upper cholesky": """%d = stablehlo.constant dense<[[9., 0., 0., 0.], [0., 9., 0., 0.],
          [0., 0., 9., 0.], [0., 0., 0., 9.]]> : $M
        %a = stablehlo.add %m, %d : $M
        %r = stablehlo.cholesky %a, lower = false : $M""",
    "reversed convolution": convolution("reverse = [true]", "tensor<1x3x1xf64>"),
    "reversed strided convolution": convolution(
        "stride = [2], pad = [[1, 2]], rhs_dilate = [2], reverse = [true]", "tensor<1x3x1xf64>"
    ),
    "sum from an input": f"""%r = "stablehlo.reduce"(%m, %c) ({SUM})
        {{dimensions = array<i64: 0>}} : ($M, $S) -> $V""",
    "dilated product pool": f"""%one = stablehlo.constant dense<1.0> : $S
        %r = "stablehlo.reduce_window"(%m, %one) ({PRODUCT}) {{window_dimensions = array<i64: 3, 2>,
          base_dilations = array<i64: 2, 1>, window_dilations = array<i64: 1, 2>,
          window_strides = array<i64: 2, 1>, padding = dense<1> : tensor<2x2xi64>}}
        : ($M, $S) -> $M""",
    "select_and_scatter": f"""%zero = stablehlo.constant dense<0.0> : $S
        %r = "stablehlo.select_and_scatter"(%m, %n, %zero) ({LESS}, {SUM})
        {{window_dimensions = array<i64: 2, 3>,
          padding = dense<[[1, 0], [1, 1]]> : tensor<2x2xi64>}}
        : ($M, $M, $S) -> $M""",
    "scatter of pairs": f"""{indices(2, 7, 2, 0)}
        %y:2 = "stablehlo.scatter"(%m, %n, %i, %n, %m) ({CROSSED}) {{scatter_dimension_numbers =
          #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0],
            scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}}
        : ($M, $M, tensor<4xi32>, $M, $M) -> ($M, $M)
        %r = stablehlo.multiply %y#0, %y#1 : $M""",
    "one value twice in a loop": """%zero = stablehlo.constant dense<0> : $I
        %y:3 = stablehlo.while(%a = %m, %b = %m, %i = %zero) : $M, $M, $I cond {
          %three = stablehlo.constant dense<3> : $I
          %go = stablehlo.compare GT, %three, %i : ($I, $I) -> tensor<i1>
          stablehlo.return %go : tensor<i1>
        } do {
          %one = stablehlo.constant dense<1> : $I
          %j = stablehlo.add %one, %i : $I
          %e = stablehlo.multiply %a, %b : $M
          stablehlo.return %e, %n, %j : $M, $M, $I
        }
        %r = stablehlo.add %y#0, %y#1 : $M""",
}


def module(body):
    result = body.split()[-1]
    text = f"""
        func.func @main(%m: $M, %n: $M, %v: $V, %c: $S) -> {result} {{
          {body}
          return %r : {result}
        }}
        func.func private @square(%x: $M) -> $M {{
          %y = stablehlo.multiply %x, %x : $M
          return %y : $M
        }}"""
    for short, kind in TYPES.items():
        text = text.replace(short, f"tensor<{kind}>")
    return text


class Handwritten(unittest.TestCase):
    def test_values_are_kept_and_gradients_match_finite_differences(self):
        for name, body in PROGRAMS.items():
            with self.subTest(name):
                self.check(module(body))

    def check(self, code):
        run, gradient = map(CLIENT.compile, (code, xla_extra.grad(code, with_value=True)))
        inputs = [values(x.shape, float, 0.5, 1.5, seed) for seed, x in enumerate(run.inputs)]
        dy = values(run.outputs[0].shape, float, -1, 1, seed=9)
        value, *gradients = gradient(*inputs, dy)
        np.testing.assert_allclose(value, run(*inputs)[0], rtol=1e-6)
        for x, actual in zip(inputs, gradients, strict=True):
            expected = np.empty_like(x)
            for index in np.ndindex(x.shape):
                sides, middle = [], x[index]
                for x[index] in (middle + 1e-6, middle - 1e-6, middle):
                    sides.append((run(*inputs)[0] * dy).sum())
                expected[index] = (sides[0] - sides[1]) / 2e-6
            np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)
