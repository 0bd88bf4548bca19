// Every function of CUDA's math library that has a derivative. The including file defines
//   ANY(name, value), for those that exist in float and double, on the CPU too;
//   ONLY_GPU(name, float value, double value), for the intrinsics.
// The values use a, b, c and d, which lie between -1 and 1, and F(name) picks the function for T.

#define ONE(name, x) ANY(name, F(name)(x))
#define TWO(name, x, y) ANY(name, F(name)(x, y))
ONE(acos, a * T(0.9)) ONE(acosh, a + 3) ONE(asin, a * T(0.9)) ONE(asinh, 3 * a) ONE(atan, 3 * a)
ONE(atanh, a * T(0.9)) ONE(cos, 3 * a) ONE(cosh, 2 * a) ONE(cospi, 3 * a) ONE(sin, 3 * a)
ONE(sinh, 2 * a) ONE(sinpi, 3 * a) ONE(tan, a) ONE(tanh, 2 * a) ONE(exp, a) ONE(exp2, a)
ONE(exp10, a) ONE(expm1, a) ONE(log, a + 2) ONE(log10, a + 2) ONE(log1p, a + 1) ONE(log2, a + 2)
ONE(sqrt, a + 2) ONE(rsqrt, a + 2) ONE(cbrt, a - 2) ONE(rcbrt, a - 2) ONE(fabs, a)
ONE(erf, 2 * a) ONE(erfc, 2 * a) ONE(erfcx, 15 * a + 14) ONE(erfinv, a * T(0.9))
ONE(erfcinv, a * T(0.9) + 1) ONE(normcdf, 3 * a) ONE(normcdfinv, a * T(0.45) + T(0.5))
ONE(lgamma, 3 * a + 4) ONE(tgamma, a + 2) ONE(j0, 5 * a) ONE(j1, 5 * a) ONE(y0, a + 2)
ONE(y1, a + 2) ONE(cyl_bessel_i0, 3 * a) ONE(cyl_bessel_i1, 3 * a)
ANY(lgamma_below_0, F(lgamma)(a / 3 - T(2.5))) ANY(tgamma_below_0, F(tgamma)(a / 3 - T(1.5)))
TWO(atan2, a, b + 2) TWO(copysign, a, b) TWO(fdim, a, b) TWO(fmax, a, b) TWO(fmin, a, b)
TWO(fmod, 9 * a, b - 3) TWO(remainder, 9 * a, b + 3) TWO(hypot, a, b) TWO(rhypot, a + 2, b)
TWO(pow, a + 2, b) TWO(nextafter, a, b) TWO(ldexp, a, 3) TWO(scalbn, a, -2) TWO(scalbln, a, 2)
TWO(jn, 3, 5 * a) TWO(yn, 2, a + 3)
ANY(pow_below_0, F(pow)(a - 2, 3)) ANY(hypot_of_constant, F(hypot)(a, 2)) ANY(fma, F(fma)(a, b, c))
ANY(hypot_after_constant, F(hypot)(2, a)) ANY(hypot_of_zero, F(hypot)(0, a))
ANY(norm3d, F(norm3d)(a, b, c)) ANY(rnorm3d, F(rnorm3d)(a + 2, b, c))
ANY(norm4d, F(norm4d)(a, b, c, d)) ANY(rnorm4d, F(rnorm4d)(a + 2, b, c, d))
ANY(norm, ({ T p[] = {a, b, c}; F(norm)(3, p); }))
ANY(rnorm, ({ T p[] = {a + 2, b, c}; F(rnorm)(3, p); }))
ANY(sincos, ({ T p, q; F(sincos)(3 * a, &p, &q); p + 2 * q; }))
ANY(sincospi, ({ T p, q; F(sincospi)(3 * a, &p, &q); p + 2 * q; }))
ANY(modf, ({ T whole, rest = F(modf)(5 * a, &whole); rest * whole + rest; }))
ANY(frexp, ({ int n; T part = F(frexp)(9 * a, &n); part * (n + 9); }))
ANY(remquo, ({ int n; T rest = F(remquo)(9 * a, b + 3, &n); rest * (n + 9); }))
// These are constant wherever they have a derivative.
#define STEPS(name) ANY(name, b * F(name)(5 * a))
STEPS(ceil) STEPS(floor) STEPS(logb) STEPS(ilogb) STEPS(nearbyint) STEPS(rint) STEPS(round)
STEPS(trunc)

ONLY_GPU(fast_sin, __sinf(a), sin(a)) ONLY_GPU(fast_cos, __cosf(a), cos(a))
ONLY_GPU(fast_tan, __tanf(a), tan(a)) ONLY_GPU(fast_tanh, __tanhf(a), tanh(a))
ONLY_GPU(fast_exp, __expf(a), exp(a)) ONLY_GPU(fast_exp10, __exp10f(a), exp10(a))
ONLY_GPU(fast_log, __logf(a + 2), log(a + 2)) ONLY_GPU(fast_log2, __log2f(a + 2), log2(a + 2))
ONLY_GPU(fast_log10, __log10f(a + 2), log10(a + 2))
ONLY_GPU(fast_pow, __powf(a + 2, b), pow(a + 2, b))
ONLY_GPU(fast_divide, __fdividef(a, b + 2) + fdividef(b, a + 2), a / (b + 2) + b / (a + 2))
ONLY_GPU(fast_sincos, ({ float p, q; __sincosf(a, &p, &q); p + 2 * q; }), sin(a) + 2 * cos(a))
ONLY_GPU(saturate, __saturatef(2 * a), fmin(fmax(2 * a, 0.0), 1.0))
ONLY_GPU(rsqrt_rn, __frsqrt_rn(a + 2), rsqrt(a + 2))
ONLY_GPU(min_and_max, min(a, b) + 2 * max(c, d), min(a, b) + 2 * max(c, d))
ONLY_GPU(whole_power, powif(a, 3), powi(a, 3))
#define ROUNDED(m)                                                              \
  ONLY_GPU(add_##m, __fadd_##m(a, b), __dadd_##m(a, b))                         \
  ONLY_GPU(sub_##m, __fsub_##m(a, b), __dsub_##m(a, b))                         \
  ONLY_GPU(mul_##m, __fmul_##m(a, b), __dmul_##m(a, b))                         \
  ONLY_GPU(div_##m, __fdiv_##m(a, b + 2), __ddiv_##m(a, b + 2))                 \
  ONLY_GPU(rcp_##m, __frcp_##m(a + 2), __drcp_##m(a + 2))                       \
  ONLY_GPU(sqrt_##m, __fsqrt_##m(a + 2), __dsqrt_##m(a + 2))                    \
  ONLY_GPU(fma_##m, __fmaf_##m(a, b, c) + __fmaf_ieee_##m(b, c, d), __fma_##m(a, b, c) + b * c + d) \
  ONLY_GPU(narrow_##m, __double2float_##m(a * 0.1), a * 0.1)
ROUNDED(rn) ROUNDED(rz) ROUNDED(ru) ROUNDED(rd)
