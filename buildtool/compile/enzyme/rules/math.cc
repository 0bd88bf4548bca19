// The derivatives of the math functions that Enzyme has no rule for, or not a right one.
//
// Each entry defines __buildtool_NAME, which takes the place of NAME and of libdevice's __nv_NAME
// in differentiated code. Functions that are called here go by the C library's kind of name.
#include "rule.h"

namespace {

constexpr double PI = 3.141592653589793, ROOT_OF_PI = 1.772453850905516;
constexpr double ROOT_OF_2_PI = 2.5066282746310002, LN_2 = 0.6931471805599453;
constexpr double LN_10 = 2.302585092994046;

// Forward mode gives a constant the derivative 0, which must not turn an infinite slope into NaN.
template <class T> T along(T slope, T tangent) { return tangent == 0 ? 0 : slope * tangent; }

} // namespace

// Declares a function of the math library for both types, and `m::name` for either.
#define LIBRARY(name, ...)                                        \
  namespace m {                                                   \
  namespace f32 { using T = float; RULE T name##f(__VA_ARGS__); } \
  namespace f64 { using T = double; RULE T name(__VA_ARGS__); }   \
  template <class T, class... A> static T name##_of(A... a) {     \
    if constexpr (sizeof(T) == 4) return f32::name##f(a...);      \
    else return f64::name(a...);                                  \
  }                                                               \
  }
#define F(name, ...) m::name##_of<T>(__VA_ARGS__)
#define OF_1(name) LIBRARY(name, T)
#define OF_2(name) LIBRARY(name, T, T)
OF_1(sin) OF_1(cos) OF_1(tan) OF_1(exp) OF_1(log) OF_1(sqrt) OF_1(trunc) OF_1(rint) OF_2(pow)
OF_1(sinpi) OF_1(cospi) OF_1(exp10) OF_1(rsqrt) OF_1(rcbrt) OF_1(lgamma) OF_1(tgamma) OF_1(logb)
OF_1(erfinv) OF_1(erfcinv) OF_1(erfcx) OF_1(normcdf) OF_1(normcdfinv) OF_1(asinh) OF_1(acosh)
OF_1(j0) OF_1(j1) OF_1(y0) OF_1(y1) OF_1(cyl_bessel_i0) OF_1(cyl_bessel_i1)
OF_2(hypot) OF_2(rhypot) OF_2(fmod) OF_2(remainder) OF_2(fdim) OF_2(nextafter) OF_2(copysign)
LIBRARY(norm3d, T, T, T) LIBRARY(rnorm3d, T, T, T)
LIBRARY(norm4d, T, T, T, T) LIBRARY(rnorm4d, T, T, T, T)
LIBRARY(jn, int, T) LIBRARY(yn, int, T) LIBRARY(scalbn, T, int) LIBRARY(powi, T, int)
LIBRARY(frexp, T, int *) LIBRARY(remquo, T, T, int *)

namespace {

// Reflects a negative argument, steps up to 10, and uses the asymptotic series from there.
template <class T> T digamma(T x) {
  T total = 0;
  if (x <= 0) total = -T(PI) / F(tan, T(PI) * (x - F(rint, x))), x = 1 - x;
  for (int step = 0; step < 10; step++) total -= 1 / (x + step);
  x += 10;
  const T s = 1 / (x * x);
  const T tail = T(1. / 240) - s * (T(1. / 132) - s * (T(691. / 32760) - s / 12));
  const T series = s * (T(1. / 12) - s * (T(1. / 120) - s * (T(1. / 252) - s * tail)));
  return total + F(log, x) - T(0.5) / x - series;
}

// The exact formula cancels for a large argument, where the asymptotic series does not.
template <class T> T erfcx_slope(T x, T r) {
  if (x < (sizeof(T) == 4 ? 5 : 20)) return 2 * x * r - T(2 / ROOT_OF_PI);
  T term = 1, total = 0;
  for (int k = 1; k <= 10; k++) total += term *= (1 - 2 * k) / (2 * x * x);
  return T(2 / ROOT_OF_PI) * total;
}

// The slope of a length along one coordinate. At the origin, 0 is a subgradient.
template <class T> T share(T x, T length) { return length == 0 ? 0 : x / length; }

template <class T> int exponent(T x) {
  int found;
  F(frexp, x, &found);
  return found;
}

template <class T> T mantissa(T x) {
  int ignored;
  return F(frexp, x, &ignored);
}

template <class T> int quotient(T x, T y) {
  int found;
  F(remquo, x, y, &found);
  return found;
}

} // namespace

// The arguments are x, y, z and w, an integer one is n, and the function's value is r.
#define ALL(...) __VA_ARGS__
#define DEFINE(TYPE, name, value, parameters, with_tangents, Slopes, slopes, tangent)     \
  namespace rule_##name {                                                                 \
  using T = TYPE;                                                                         \
  RULE T __buildtool_##name(ALL parameters) { return value; }                             \
  RULE T __buildtool_##name##__forward(ALL parameters) { return value; }                  \
  RULE Slopes<T> __buildtool_##name##__reverse(ALL parameters, T seed) {                  \
    const T r = value;                                                                    \
    return {ALL slopes};                                                                  \
  }                                                                                       \
  RULE Two<T> __buildtool_##name##__tangent(ALL with_tangents) {                          \
    const T r = value;                                                                    \
    return {r, tangent};                                                                  \
  }                                                                                       \
  }
#define BACK(slope) along<T>(slope, seed)
#define RULE_1(TYPE, name, value, a) \
  DEFINE(TYPE, name, value, (T x), (T x, T dx), One, (BACK(a)), along<T>(a, dx))
#define RULE_2(TYPE, name, value, a, b)                                               \
  DEFINE(TYPE, name, value, (T x, T y), (T x, T dx, T y, T dy), Two, (BACK(a), BACK(b)), \
         along<T>(a, dx) + along<T>(b, dy))
#define RULE_3(TYPE, name, value, a, b, c)                                            \
  DEFINE(TYPE, name, value, (T x, T y, T z), (T x, T dx, T y, T dy, T z, T dz), Three, \
         (BACK(a), BACK(b), BACK(c)), along<T>(a, dx) + along<T>(b, dy) + along<T>(c, dz))
#define RULE_4(TYPE, name, value, a, b, c, d)                                                   \
  DEFINE(TYPE, name, value, (T x, T y, T z, T w), (T x, T dx, T y, T dy, T z, T dz, T w, T dw), \
         Four, (BACK(a), BACK(b), BACK(c), BACK(d)),                                            \
         along<T>(a, dx) + along<T>(b, dy) + along<T>(c, dz) + along<T>(d, dw))
#define RULE_NX(TYPE, name, value, a) \
  DEFINE(TYPE, name, value, (int n, T x), (int n, T x, T dx), One, (BACK(a)), along<T>(a, dx))
#define RULE_XN(TYPE, name, value, a) \
  DEFINE(TYPE, name, value, (T x, int n), (T x, T dx, int n), One, (BACK(a)), along<T>(a, dx))

#define BOTH(KIND, name, ...) KIND(float, name##f, __VA_ARGS__) KIND(double, name, __VA_ARGS__)
#define UNARY(name, slope) BOTH(RULE_1, name, F(name, x), slope)
#define BINARY(name, ...) BOTH(RULE_2, name, F(name, x, y), __VA_ARGS__)

UNARY(sinpi, T(PI) * F(cos, T(PI) * (x - 2 * F(rint, x / 2))))
UNARY(cospi, -T(PI) * F(sin, T(PI) * (x - 2 * F(rint, x / 2))))
UNARY(exp10, T(LN_10) * r)
UNARY(rsqrt, T(-0.5) * r / x)
UNARY(rcbrt, -r / (3 * x))
UNARY(asinh, 1 / F(hypot, x, T(1)))
UNARY(acosh, 1 / (F(sqrt, x - 1) * F(sqrt, x + 1)))
UNARY(logb, 0)
UNARY(lgamma, digamma(x))
UNARY(tgamma, r * digamma(x))
UNARY(erfinv, T(ROOT_OF_PI / 2) * F(exp, r * r))
UNARY(erfcinv, -T(ROOT_OF_PI / 2) * F(exp, r * r))
UNARY(erfcx, erfcx_slope(x, r))
UNARY(normcdf, F(exp, -x * x / 2) / T(ROOT_OF_2_PI))
UNARY(normcdfinv, T(ROOT_OF_2_PI) * F(exp, r * r / 2))
UNARY(j0, -F(j1, x))
UNARY(y0, -F(y1, x))
UNARY(j1, x == 0 ? T(0.5) : F(j0, x) - r / x)
UNARY(y1, F(y0, x) - r / x)
UNARY(cyl_bessel_i0, F(cyl_bessel_i1, x))
UNARY(cyl_bessel_i1, x == 0 ? T(0.5) : F(cyl_bessel_i0, x) - r / x)
BOTH(RULE_NX, jn, F(jn, n, x), n ? (F(jn, n - 1, x) - F(jn, n + 1, x)) / 2 : -F(jn, 1, x))
BOTH(RULE_NX, yn, F(yn, n, x), n ? (F(yn, n - 1, x) - F(yn, n + 1, x)) / 2 : -F(yn, 1, x))
BOTH(RULE_XN, scalbn, F(scalbn, x, n), F(scalbn, T(1), n))
BOTH(RULE_XN, ldexp, F(scalbn, x, n), F(scalbn, T(1), n))
BOTH(RULE_XN, powi, F(powi, x, n), n ? n * F(powi, x, n - 1) : 0)
BOTH(RULE_1, frexp_result, mantissa(x), F(scalbn, T(1), -exponent(x)))
BINARY(hypot, share(x, r), share(y, r))
BINARY(rhypot, -x * r * r * r, -y * r * r * r)
BINARY(fmod, 1, -F(rint, (x - r) / y))
BINARY(remainder, 1, -F(rint, (x - r) / y))
BINARY(fdim, x > y, -(x > y))
BINARY(nextafter, 1, 0)
BOTH(RULE_3, norm3d, F(norm3d, x, y, z), share(x, r), share(y, r), share(z, r))
BOTH(RULE_3, rnorm3d, F(rnorm3d, x, y, z), -x * r * r * r, -y * r * r * r, -z * r * r * r)
BOTH(RULE_4, norm4d, F(norm4d, x, y, z, w), share(x, r), share(y, r), share(z, r), share(w, r))
BOTH(RULE_4, rnorm4d, F(rnorm4d, x, y, z, w), -x * r * r * r, -y * r * r * r, -z * r * r * r,
     -w * r * r * r)

// Enzyme passes a rule over if it suspects an integer of having a derivative. This hides its origin.
RULE int __buildtool_integer__inactive(int n) { return ({ asm("" : "+r"(n)); n; }); }

// ---- Functions that take pointers are put together from those that do not.
#define COMPOSED(TYPE, f)                                                                       \
  namespace composed##f {                                                                       \
  using T = TYPE;                                                                               \
  RULE int __buildtool_exponent##f##__inactive(T x) { return exponent(x); }                     \
  RULE int __buildtool_quotient##f##__inactive(T x, T y) { return quotient(x, y); }             \
  RULE void __buildtool_sincos##f(T x, T *s, T *c) { *s = F(sin, x), *c = F(cos, x); }          \
  RULE void __buildtool_sincospi##f(T x, T *s, T *c) {                                          \
    *s = rule_sinpi##f::__buildtool_sinpi##f(x), *c = rule_cospi##f::__buildtool_cospi##f(x);   \
  }                                                                                             \
  RULE T __buildtool_modf##f(T x, T *whole) {                                                   \
    const T part = *whole = F(trunc, x), rest = x - part;                                       \
    return __builtin_isinf(x) ? F(copysign, T(0), x) : x < 0 ? -(part - x) : rest;              \
  }                                                                                             \
  RULE T __buildtool_frexp##f(T x, int *power) {                                                \
    *power = __buildtool_exponent##f##__inactive(x);                                            \
    return rule_frexp_result##f::__buildtool_frexp_result##f(x);                                \
  }                                                                                             \
  RULE T __buildtool_remquo##f(T x, T y, int *bits) {                                           \
    *bits = __buildtool_quotient##f##__inactive(x, y);                                          \
    return rule_remainder##f::__buildtool_remainder##f(x, y);                                   \
  }                                                                                             \
  RULE T __buildtool_scalbln##f(T x, long long n) {                                             \
    const int power = __buildtool_integer__inactive(n > 9999 ? 9999 : n < -9999 ? -9999 : n);   \
    return rule_scalbn##f::__buildtool_scalbn##f(x, power);                                     \
  }                                                                                             \
  }
COMPOSED(float, f)
COMPOSED(double, )

#ifdef FOR_GPU

#define NORM(T, f) \
  RULE T __buildtool_norm##f(int count, const T *p) {                                           \
    T length = 0;                                                                               \
    for (int i = 0; i < count; i++) length = rule_hypot##f::__buildtool_hypot##f(length, p[i]); \
    return length;                                                                              \
  }                                                                                             \
  RULE T __buildtool_rnorm##f(int count, const T *p) { return 1 / __buildtool_norm##f(count, p); }
NORM(float, f)
NORM(double, )

// ---- CUDA's intrinsics, which are quicker or round in a stated direction.

#define INTRINSIC_1(TYPE, name, ...) RULE TYPE name(TYPE); RULE_1(TYPE, name, name(x), __VA_ARGS__)
#define INTRINSIC_2(TYPE, name, ...) \
  RULE TYPE name(TYPE, TYPE); RULE_2(TYPE, name, name(x, y), __VA_ARGS__)
#define INTRINSIC_3(TYPE, name, ...) \
  RULE TYPE name(TYPE, TYPE, TYPE); RULE_3(TYPE, name, name(x, y, z), __VA_ARGS__)

RULE float fast_cosf(float);
INTRINSIC_1(float, fast_sinf, fast_cosf(x))
INTRINSIC_1(float, fast_cosf, -fast_sinf(x))
INTRINSIC_1(float, fast_tanf, 1 + r * r)
INTRINSIC_1(float, fast_tanhf, 1 - r * r)
INTRINSIC_1(float, fast_expf, r)
INTRINSIC_1(float, fast_exp10f, T(LN_10) * r)
INTRINSIC_1(float, fast_logf, 1 / x)
INTRINSIC_1(float, fast_log2f, T(1 / LN_2) / x)
INTRINSIC_1(float, fast_log10f, T(1 / LN_10) / x)
INTRINSIC_1(float, saturatef, x > 0 && x < 1)
INTRINSIC_1(float, frsqrt_rn, T(-0.5) * r / x)
INTRINSIC_2(float, fast_fdividef, 1 / y, -r / y)
INTRINSIC_2(float, fast_powf, y ? y * F(pow, x, y - 1) : 0, x ? r * fast_logf(x) : 0)
RULE void __buildtool_fast_sincosf(float x, float *s, float *c) {
  *s = rule_fast_sinf::__buildtool_fast_sinf(x), *c = rule_fast_cosf::__buildtool_fast_cosf(x);
}

#define ARITHMETIC(TYPE, p, mode)                   \
  INTRINSIC_2(TYPE, p##add_##mode, 1, 1)            \
  INTRINSIC_2(TYPE, p##sub_##mode, 1, -1)           \
  INTRINSIC_2(TYPE, p##mul_##mode, y, x)            \
  INTRINSIC_2(TYPE, p##div_##mode, 1 / y, -r / y)   \
  INTRINSIC_1(TYPE, p##rcp_##mode, -r * r)          \
  INTRINSIC_1(TYPE, p##sqrt_##mode, r ? T(0.5) / r : 0)
#define ROUNDED(mode)                                                                              \
  ARITHMETIC(float, f, mode)                                                                       \
  ARITHMETIC(double, d, mode)                                                                      \
  INTRINSIC_3(float, fmaf_##mode, y, x, 1)                                                         \
  INTRINSIC_3(float, fmaf_ieee_##mode, y, x, 1)                                                    \
  INTRINSIC_3(double, fma_##mode, y, x, 1)                                                         \
  RULE float double2float_##mode(double);                                                          \
  RULE_1(double, narrowed_##mode, double2float_##mode(x), 1)                                       \
  RULE float __buildtool_double2float_##mode(double x) {                                           \
    return rule_narrowed_##mode::__buildtool_narrowed_##mode(x);                                   \
  }
ROUNDED(rn) ROUNDED(rz) ROUNDED(ru) ROUNDED(rd)

// ---- Casts, which LLVM has an instruction for.

#define CAST(To, name, From) RULE To __buildtool_##name(From x) { return __builtin_bit_cast(To, x); }
CAST(int, float_as_int, float)
CAST(unsigned, float_as_uint, float)
CAST(long long, double_as_longlong, double)
CAST(float, int_as_float, int)
CAST(float, uint_as_float, unsigned)
CAST(double, longlong_as_double, long long)

#endif
