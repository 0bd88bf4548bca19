// Comes before every CUDA source that clang compiles, as cuda_runtime.h does with nvcc.
#pragma once
#pragma clang system_header

#ifdef _WIN32
// NVIDIA's headers count on these, and MinGW's C library lacks them.
static inline int __isinf(double x) { return __builtin_isinf(x); }
extern "C" void *aligned_alloc(__SIZE_TYPE__, __SIZE_TYPE__);
// For Arm, the device half denies that it has this builtin, and then rejects MinGW's own version.
#define __prefetch __mingw_prefetch
#include <_mingw.h>
#undef __prefetch
#endif

// With -use_fast_math, clang's `tanhf` is made to call this.
__attribute__((device)) static inline float __tanhf(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

// libc++ would bring in clang's device `new` before clang has declared what that calls. So the
// host's part of the header is read now, and the device's part is held back.
#include <__clang_cuda_math_forward_declares.h>
#include <new>
#define __CLANG_CUDA_WRAPPERS_NEW
#include <__clang_cuda_runtime_wrapper.h>
#undef __CLANG_CUDA_WRAPPERS_NEW

// nvcc's own headers bring these into every source.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include <new>

#include "buildtool_cuda_functions.h"

// <cstdio> may have been read before the device's `printf` was declared.
namespace std {
using ::printf;
}

#ifdef _WIN32
// MinGW's `assert` calls one of these. The GPU prints wide text if it is told the characters' size.
__device__ static inline void _assert(const char *text, const char *file, unsigned line) {
  __assertfail(text, file, line, "", sizeof(char));
}
__device__ static inline void _wassert(const wchar_t *text, const wchar_t *file, unsigned line) {
  __assertfail((const char *)text, (const char *)file, line, (const char *)L"", sizeof(wchar_t));
}
#endif

// clang would ignore these attributes, and the program would mean something else.
#undef __managed__
#define __managed__ \
  _Pragma("GCC error \"clang cannot build __managed__ variables: use cudaMallocManaged, or nvcc\"")
#undef __cluster_dims__
#define __cluster_dims__(...) \
  _Pragma("GCC error \"clang cannot honour __cluster_dims__: give the size to cudaLaunchKernelEx\"")
#undef __block_size__
#define __block_size__(...) \
  _Pragma("GCC error \"clang cannot honour __block_size__: give the size at the launch\"")
