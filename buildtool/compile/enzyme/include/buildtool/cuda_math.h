// The functions of CUDA's math library that a C library may lack, for the CPU. A CUDA source gets
// this header unasked. Enzyme differentiates these as it does any other code.
//
// Each is a template, so that a function of the same name, in the C library or in your own source,
// is preferred to it.
#pragma once
#pragma clang system_header

#include <math.h>

// A C++ source's PTX has the real ones.
#if defined(__CUDACC__) || !defined(__NVPTX__)

// MinGW has these, but hides them from standard C++.
#if defined(_WIN32) && defined(__STRICT_ANSI__)
extern "C" double j0(double), j1(double), jn(int, double), y0(double), y1(double), yn(int, double);
#endif

namespace buildtool::math {

constexpr double PI = 3.141592653589793, ROOT_OF_2 = 1.4142135623730951;
constexpr double ROOT_OF_PI = 1.772453850905516;

inline double sign_for(double half_turns) { return __builtin_fmod(half_turns, 2) ? -1 : 1; }
inline double sinpi(double x) { return sign_for(::rint(x)) * ::sin(PI * (x - ::rint(x))); }
inline double cospi(double x) {
  const double rest = x - ::rint(x);
  return sign_for(::rint(x)) * ::sin(PI * (rest < 0 ? 0.5 + rest : 0.5 - rest));
}

inline double erfcx(double x) {
  if (x < 12) return ::exp(x * x) * ::erfc(x);
  double fraction = x;
  for (int k = 12; k; k--) fraction = x + k / 2.0 / fraction;
  return 1 / (ROOT_OF_PI * fraction);
}

// Newton's method on the logarithm, which is concave, from above. It needs 0 < y <= 1.
inline double upper_tail(double y) {
  double x = ::sqrt(1 - ::log(y));
  for (int step = 0; step < 8; step++) {
    x += (::log(erfcx(x)) - x * x - ::log(y)) * erfcx(x) * ROOT_OF_PI / 2;
  }
  return x;
}
inline double erfcinv(double y) {
  if (y == 0 || y == 2) return (1 - y) * __builtin_inf();
  return y <= 1 ? upper_tail(y) : -upper_tail(2 - y);
}
inline double erfinv(double y) {
  if (::fabs(y) > 0.5) return y > 0 ? erfcinv(1 - y) : -erfcinv(1 + y);
  double x = y;
  for (int step = 0; step < 6; step++) x -= (::erf(x) - y) * ::exp(x * x) * ROOT_OF_PI / 2;
  return x;
}

// The power series of the modified Bessel function of order 0 or 1. Its terms have one sign.
inline double bessel_i(int order, double x) {
  double term = order ? x / 2 : 1, total = term;
  for (int k = 1; k < 1000 && (k < 3 || ::fabs(term) > 1e-18 * ::fabs(total)); k++) {
    total += term *= x * x / (4.0 * k * (k + order));
  }
  return total;
}

template <class T> double length(int count, const T *each) {
  double total = 0;
  for (int i = 0; i < count; i++) total = ::hypot(total, double(each[i]));
  return total;
}

} // namespace buildtool::math

#define BUILDTOOL_ONE(T, name, value, ...) \
  template <class = void> T name(__VA_ARGS__) { return value; }
#define BUILDTOOL_ALL(T, f)                                                                      \
  BUILDTOOL_ONE(T, rsqrt##f, 1 / ::sqrt(double(x)), T x)                                         \
  BUILDTOOL_ONE(T, rcbrt##f, 1 / ::cbrt(double(x)), T x)                                         \
  BUILDTOOL_ONE(T, exp10##f, ::pow(10.0, double(x)), T x)                                        \
  BUILDTOOL_ONE(T, sinpi##f, buildtool::math::sinpi(x), T x)                                     \
  BUILDTOOL_ONE(T, cospi##f, buildtool::math::cospi(x), T x)                                     \
  BUILDTOOL_ONE(T, erfcx##f, buildtool::math::erfcx(x), T x)                                     \
  BUILDTOOL_ONE(T, erfinv##f, buildtool::math::erfinv(x), T x)                                   \
  BUILDTOOL_ONE(T, erfcinv##f, buildtool::math::erfcinv(x), T x)                                 \
  BUILDTOOL_ONE(T, normcdf##f, ::erfc(-x / buildtool::math::ROOT_OF_2) / 2, T x)                 \
  BUILDTOOL_ONE(T, normcdfinv##f, -buildtool::math::ROOT_OF_2 * buildtool::math::erfcinv(2.0 * x), T x) \
  BUILDTOOL_ONE(T, cyl_bessel_i0##f, buildtool::math::bessel_i(0, x), T x)                       \
  BUILDTOOL_ONE(T, cyl_bessel_i1##f, buildtool::math::bessel_i(1, x), T x)                       \
  BUILDTOOL_ONE(T, rhypot##f, 1 / ::hypot(double(x), double(y)), T x, T y)                       \
  BUILDTOOL_ONE(T, norm##f, buildtool::math::length(count, each), int count, const T *each)      \
  BUILDTOOL_ONE(T, rnorm##f, 1 / buildtool::math::length(count, each), int count, const T *each) \
  BUILDTOOL_ONE(T, norm3d##f, ::hypot(::hypot(double(x), double(y)), double(z)), T x, T y, T z)  \
  BUILDTOOL_ONE(T, rnorm3d##f, 1 / norm3d##f<>(x, y, z), T x, T y, T z)                          \
  BUILDTOOL_ONE(T, norm4d##f, ::hypot(norm3d##f<>(x, y, z), w), T x, T y, T z, T w)              \
  BUILDTOOL_ONE(T, rnorm4d##f, 1 / norm4d##f<>(x, y, z, w), T x, T y, T z, T w)                  \
  BUILDTOOL_ONE(void, sincos##f, void((*s = ::sin(x), *c = ::cos(x))), T x, T *s, T *c)          \
  BUILDTOOL_ONE(void, sincospi##f, void((*s = sinpi##f<>(x), *c = cospi##f<>(x))), T x, T *s, T *c)
BUILDTOOL_ALL(float, f)
BUILDTOOL_ALL(double, )

// glibc's headers declare these for every version, and only the newest define them. CUDA's
// own headers define them too.
#if defined(__GLIBC__) && !defined(__CUDACC__)
#define BUILDTOOL_IN_C(name)                                               \
  extern "C" inline float name##f(float x) noexcept { return name##f<>(x); } \
  extern "C" inline double name(double x) noexcept { return name<>(x); }
BUILDTOOL_IN_C(rsqrt)
BUILDTOOL_IN_C(sinpi)
BUILDTOOL_IN_C(cospi)
#undef BUILDTOOL_IN_C
#endif

// Windows and macOS have the Bessel functions for doubles only.
BUILDTOOL_ONE(float, j0f, ::j0(double(x)), float x)
BUILDTOOL_ONE(float, j1f, ::j1(double(x)), float x)
BUILDTOOL_ONE(float, y0f, ::y0(double(x)), float x)
BUILDTOOL_ONE(float, y1f, ::y1(double(x)), float x)
BUILDTOOL_ONE(float, jnf, ::jn(n, double(x)), int n, float x)
BUILDTOOL_ONE(float, ynf, ::yn(n, double(x)), int n, float x)
#undef BUILDTOOL_ALL
#undef BUILDTOOL_ONE

#endif
