// CASE(f) makes three kernels for each type of a `template <class T> void f(const T *x, T *y)`:
// f_TYPE_value, f_TYPE_reverse and f_TYPE_tangent. check.py launches them on 2 blocks of 64 threads.
#pragma once

// As Enzyme's own examples declare them.
int __device__ enzyme_dup;
int __device__ enzyme_const;
template <class... Arguments> __device__ void __enzyme_autodiff(void *, Arguments...);
template <class... Arguments> __device__ void __enzyme_fwddiff(void *, Arguments...);

#define KERNEL(f, T, kind, ...) \
  extern "C" __global__ void f##_##T##_##kind(T *x, T *dx, T *y, T *dy) { __VA_ARGS__; }
#define REVERSE(f, T)                 \
  KERNEL(f, T, value, f<T>(x, y))     \
  KERNEL(f, T, reverse, __enzyme_autodiff((void *)f<T>, enzyme_dup, x, dx, enzyme_dup, y, dy))
#define BOTH_MODES(f, T) \
  REVERSE(f, T)          \
  KERNEL(f, T, tangent, __enzyme_fwddiff((void *)f<T>, enzyme_dup, x, dx, enzyme_dup, y, dy))

#ifdef EVERY_TYPE
#define CASE(f) BOTH_MODES(f, double) BOTH_MODES(f, float)
#define FLOAT_CASE(f) CASE(f)
#define REVERSE_CASE(f) REVERSE(f, double) REVERSE(f, float)
#else
#define CASE(f) BOTH_MODES(f, double)
#define FLOAT_CASE(f) KERNEL(f, double, value, f<double>(x, y)) BOTH_MODES(f, float)
#define REVERSE_CASE(f) REVERSE(f, double)
#endif

#define FUNCTION(f) template <class T> __device__ void f(const T *x, T *y)

constexpr int BLOCK = 64, COUNT = 128;
__device__ inline int place() { return blockIdx.x * blockDim.x + threadIdx.x; }
