#include <buildtool/enzyme.h>
#include <math.h>

// y[i] = tanh(w[0] + w[1] x[i] + w[2] x[i]^2). Every thread reads w.
static void evaluate(const float *w, const float *x, float *y, long long i) {
  y[i] = tanhf(w[0] + w[1] * x[i] + w[2] * x[i] * x[i]);
}

// Adds the gradients to dw and dx, and zeroes dy.
BUILDTOOL_KERNEL polynomial_vjp(const float *w, float *dw, const float *x, float *dx, float *y,
                                float *dy, long long count) {
  for (long long i = buildtool::thread_index(); i < count; i += buildtool::thread_count()) {
    __enzyme_autodiff((void *)evaluate, enzyme_dup, w, dw, enzyme_dup, x, dx, enzyme_dup, y, dy,
                      enzyme_const, i);
  }
}
