// Ordinary C++ with the target's own headers. `sweep` returns the line of the first wrong result.
#include <buildtool/enzyme.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <complex>
#include <vector>

#include "scale.h"

namespace {

struct Point {
  double x, y;
  long weight;
};

double branches_and_loops(double x) {
  assert(x < 100);
  std::array<double, 40> terms;
  for (unsigned i = 0; i < terms.size(); i++) terms[i] = std::sin(x * i) * 0.1;
  double product = 1;
  for (double term : terms) product *= term > 0 ? std::exp(term) : 1 + std::tanh(term);
  return std::max(product, 0.01) * SCALE;
}

double structures(double x) {
  Point points[3] = {{x, 1, 2}, {2, x * x, 3}, {std::sqrt(x), std::log(x), 4}};
  double total = 0;
  for (const Point &point : points) total += point.weight * std::hypot(point.x, point.y);
  return total;
}

double special_functions(double x) {
  return std::erf(x) + std::pow(x, 2.5) + std::atan2(x, 3.0) + std::norm(std::complex(x, 2 * x));
}

double other_widths(double x) { return double(x * 0.1L * x + 1e-30L) + x * 0.3f; }

double complex_numbers(double x) {
  const std::complex<double> z(x, 1), w = std::complex(1.0, 2.0) / z + z * z / (z + 1.0) + 3.0 / z;
  return w.real() + 2 * w.imag();
}

double single_complex(double x) {
  const std::complex<float> quotient = std::complex(1.0f, 2.0f) / std::complex<float>(x, 1);
  return quotient.imag();
}

double on_the_heap(double x) {
  std::vector<double> terms(int(x * 10.5));
  for (unsigned i = 0; i < terms.size(); i++) terms[i] = x * i;
  double total = 0;
  for (unsigned i = 0; i < terms.size(); i++) total += terms[i] * terms[terms.size() - 1 - i];
  return total;
}

double computed_integers(double x) {
  volatile int three = 3;
  return std::scalbn(x, three) + std::scalbln(x, three) + std::ldexp(x, -int(std::logb(9 * x)));
}

template <double (*function)(double)>
bool matches_differences(double x, double step = 1e-6) {
  const double expected = (function(x + step) - function(x - step)) / (2 * step);
  const double reverse = __enzyme_autodiff<double>((void *)function, enzyme_out, x);
  const double forward = __enzyme_fwddiff<double>((void *)function, enzyme_dup, x, 1.0);
  return std::fabs(reverse - expected) < 10 * step && std::fabs(forward - expected) < 10 * step;
}

} // namespace

extern "C" double scale() { return SCALE; }

extern "C" int sweep(double x) {
  if (!matches_differences<branches_and_loops>(x)) return __LINE__;
  if (!matches_differences<structures>(x)) return __LINE__;
  if (!matches_differences<special_functions>(x)) return __LINE__;
  if (!matches_differences<other_widths>(x)) return __LINE__;
  if (!matches_differences<complex_numbers>(x)) return __LINE__;
  if (!matches_differences<single_complex>(x, 1e-3)) return __LINE__;
  if (!matches_differences<on_the_heap>(x)) return __LINE__;
  if (!matches_differences<computed_integers>(x)) return __LINE__;
  return 0;
}
