// CUDA's math library, for a C++ source's PTX.
// Each becomes an instruction, or a function of NVIDIA's libdevice.
#pragma once

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_E 2.718281828459045
#define M_PI 3.141592653589793
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)

#define UNARY(name)                \
  extern "C" float name##f(float); \
  extern "C" double name(double);  \
  inline float name(float x) { return name##f(x); }
#define BINARY(name)                      \
  extern "C" float name##f(float, float); \
  extern "C" double name(double, double); \
  inline float name(float x, float y) { return name##f(x, y); }

UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt) UNARY(ceil)
UNARY(cos) UNARY(cosh) UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(fabs)
UNARY(floor) UNARY(lgamma) UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(rint)
UNARY(round) UNARY(sin) UNARY(sinh) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(tgamma) UNARY(trunc)
BINARY(atan2) BINARY(copysign) BINARY(fmax) BINARY(fmin) BINARY(fmod) BINARY(hypot) BINARY(pow)
UNARY(cospi) UNARY(cyl_bessel_i0) UNARY(cyl_bessel_i1) UNARY(erfcinv) UNARY(erfcx) UNARY(erfinv)
UNARY(exp10) UNARY(j0) UNARY(j1) UNARY(logb) UNARY(nearbyint) UNARY(normcdf) UNARY(normcdfinv)
UNARY(rcbrt) UNARY(rsqrt) UNARY(sinpi) UNARY(y0) UNARY(y1)
BINARY(fdim) BINARY(nextafter) BINARY(remainder) BINARY(rhypot)

#define OTHERS(T, f)                                  \
  extern "C" {                                        \
  T fma##f(T, T, T);                                  \
  T frexp##f(T, int *);                               \
  int ilogb##f(T);                                    \
  T jn##f(int, T);                                    \
  T ldexp##f(T, int);                                 \
  T modf##f(T, T *);                                  \
  T norm##f(int, const T *);                          \
  T norm3d##f(T, T, T);                               \
  T norm4d##f(T, T, T, T);                            \
  T remquo##f(T, T, int *);                           \
  T rnorm##f(int, const T *);                         \
  T rnorm3d##f(T, T, T);                              \
  T rnorm4d##f(T, T, T, T);                           \
  T scalbn##f(T, int);                                \
  void sincos##f(T, T *, T *);                        \
  void sincospi##f(T, T *, T *);                      \
  T yn##f(int, T);                                    \
  }                                                   \
  inline T scalbln##f(T x, long n) { return scalbn##f(x, n > 9999 ? 9999 : n < -9999 ? -9999 : n); }
OTHERS(float, f)
OTHERS(double, )

#undef OTHERS
#undef UNARY
#undef BINARY
