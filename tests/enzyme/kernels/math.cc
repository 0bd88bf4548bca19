// Compares both modes' derivative of each math function with finite differences, on the CPU.
#include <buildtool/cuda_math.h>
#include <buildtool/enzyme.h>
#include <stdio.h>

#include <initializer_list>

#define F(name) \
  [](auto... given) { if constexpr (sizeof(T) == 4) return name##f(given...); else return name(given...); }
#define ANY(name, ...) \
  template <class T> void of_##name(const T *x, T *y) { const T a = x[0], b = x[1], c = x[2], d = x[3]; *y = __VA_ARGS__; }
#define ONLY_GPU(...)
#include "functions.h"

template <class T> using Derivative = void(T *x, T *dx, T *y, T *dy);

template <class T>
__attribute__((noinline)) int mismatches(const char *name, void (*exact)(const double *, double *),
                                         Derivative<T> *reverse, Derivative<T> *tangent) {
  const double step = 1e-6, tolerance = sizeof(T) == 4 ? 2e-4 : 1e-6;
  int wrong = 0, moves = 0;
  for (int trial = 0; trial < 25; trial++) {
    T x[4], dx[4] = {}, y, dy = 1;
    for (int i = 0; i < 4; i++) x[i] = float(0.99 * sin(1 + 7.3 * trial + 2.1 * i * (trial + 1)));
    reverse(x, dx, &y, &dy);
    for (int i = 0; i < 4; i++) {
      double at[4] = {x[0], x[1], x[2], x[3]}, above, below;
      at[i] = x[i] + step, exact(at, &above);
      at[i] = x[i] - step, exact(at, &below);
      const double slope = (above - below) / (2 * step), most = tolerance * (1 + fabs(slope));
      T direction[4] = {};
      direction[i] = 1, tangent(x, direction, &y, &dy);
      moves |= slope != 0;
      if (!(fabs(dx[i] - slope) <= most && fabs(dy - slope) <= most) && !wrong++) {
        printf("%s, %d bytes: %g and %g, not %g\n", name, int(sizeof(T)), dx[i], dy, slope);
      }
    }
  }
  return wrong || !moves;
}

#define DERIVATIVE(entry, name, T) \
  [](T *x, T *dx, T *y, T *dy) { entry((void *)of_##name<T>, enzyme_dup, x, dx, enzyme_dup, y, dy); }
#define CHECK(name, T)                                                                \
  wrong += mismatches<T>(#name, of_##name<double>, DERIVATIVE(__enzyme_autodiff, name, T), \
                         DERIVATIVE(__enzyme_fwddiff, name, T)), count++;

// What the functions that a C library lacks give, beside values that can be had another way.
int wrong_values() {
  int wrong = 0;
  const auto near = [&](double a, double b) { wrong += !(fabs(a - b) <= 1e-13 * fabs(b)); };
  for (double p : {1e-300, 1e-20, 1e-3, 0.3, 0.7, 1.0, 1.4, 1.999}) {
    wrong += !(fabs(erfc(erfcinv(p)) / p - 1) < 1e-12);
  }
  for (double p : {1e-30, -0.2, 0.5, -0.6, 0.999999}) near(erf(erfinv(p)), p);
  near(normcdf(normcdfinv(0.01)), 0.01), near(erfcx(13), exp(169) * erfc(13));
  near(sinpi(1e15 + 0.5), 1), near(cospi(-7.25), -sqrt(0.5)), near(sinpi(3), 0);
  near(cyl_bessel_i0(1), 1.2660658777520084), near(cyl_bessel_i1(-10), -2670.988303701255);
  return wrong;
}

int main() {
  int wrong = 0, count = 0;
#undef ANY
#define ANY(name, ...) CHECK(name, float) CHECK(name, double)
#include "functions.h"
  printf("%d of %d are wrong, and %d values\n", wrong, count, wrong_values());
}
