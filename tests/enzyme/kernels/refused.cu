// Each line that ends in a comment must be refused, with a message that holds the comment's words.
// No other line may be. Enzyme runs only if nothing is refused outright, so there are two groups.
#include "case.h"

#define REFUSED(f, ...) FUNCTION(f) { const int i = place(); __VA_ARGS__; } REVERSE(f, float)

#ifdef OUTRIGHT

__device__ int lock;
__device__ float (*chosen)(float);
REFUSED(locked, while (atomicCAS(&lock, 0, 1)) {} *y += x[i]) // with a lock
REFUSED(fenced, y[i] = x[i]; __threadfence()) // a fence
REFUSED(indirect, y[i] = chosen(x[i])) // only known at run time
REFUSED(mixed, __shared__ T s[64]; s[i] = x[i]; y[i] = *(x[0] > 0 ? s + 1 : x + i)) // mixed with other
REFUSED(large, __shared__ T s[8000]; s[i] = x[i]; __syncthreads(); y[i] = s[63 - i]) // 48 KiB

__device__ float twice(float x) { return 2 * x; } // must take (float, float, and then any tape)
__device__ float twice_forward(float x) { return 2 * x; }
__device__ float twice_reverse(float seed) { return 2 * seed; }
void *__enzyme_register_gradient_twice[] = {(void *)twice, (void *)twice_forward, (void *)twice_reverse};
REFUSED(misfit, y[i] = twice(x[i]))

__device__ float half_of(float x) { return x / 2; } // has no code for the GPU
float half_forward(float x) { return x / 2; }
float half_reverse(float, float seed) { return seed / 2; }
void *__enzyme_register_gradient_half[] = {(void *)half_of, (void *)half_forward, (void *)half_reverse};
REFUSED(on_the_host, y[i] = half_of(x[i]))

#else

#define SWAP(new_value)                                                       \
  int seen = *(int *)y, expected;                                             \
  do {                                                                        \
    const float old = __int_as_float(expected = seen);                        \
    seen = atomicCAS((int *)y, expected, __float_as_int(new_value));          \
  } while (seen != expected)

REFUSED(product, SWAP(old * x[i])) // not a loop that retries
REFUSED(capped_sum, SWAP(fminf(old + x[i], 1000))) // not a loop that retries
REFUSED(capped_maximum, SWAP(fminf(fmaxf(old, x[i]), 1000))) // not a loop that retries
REFUSED(one_try, int old = *(int *)y; atomicCAS((int *)y, old, __float_as_int(__int_as_float(old) + x[i]))) // not a loop that retries
REFUSED(exchanged, atomicExch(y, x[i])) // depends on the threads' order
REFUSED(running_sum, y[i + 1] = atomicAdd(y, x[i])) // returns is used
REFUSED(running_peak, SWAP(fmaxf(old, x[i])); y[i + 1] = __int_as_float(seen)) // returns is used
REFUSED(reset, SWAP(fmaxf(old, x[i])); __syncthreads(); y[i] = 2 * y[0]) // is written again
REFUSED(reset_from_behind, SWAP(fmaxf(old, x[i])); __syncthreads(); T *next = y + 1; next[-1] = 2 * x[0]) // is written again
REFUSED(wiped, SWAP(fmaxf(old, x[i])); __syncthreads(); __builtin_memset(y, 0, 8)) // is written again
REFUSED(assembly, float r; asm("mul.f32 %0, %1, %1;" : "=f"(r) : "f"(x[i])); y[i] = r) // inline assembly
REFUSED(halves, double v = x[i]; y[i] = __hiloint2double(__shfl_down_sync(~0u, __double2hiint(v), 1), 0)) // as integer bits
REFUSED(as_integers, ((int *)y)[i] = ((const int *)x)[0]; y[i + 1] = x[0] * y[i]) // as integer bits
REFUSED(as_bytes, memcpy(y + i, x, blockDim.x); y[i] *= x[0]) // as plain bytes
REFUSED(lockstep, __shared__ volatile T s[66]; s[i] = x[i]; s[i] += s[i + 1]; y[i] = s[i]) // volatile memory
__device__ float scratch[128];
REFUSED(in_a_global, scratch[i] = x[i]; y[i] = scratch[i / 2]) // global variable

__device__ float scaled(const float *p, float x) { return *p * x; }
__device__ float scaled_forward(const float *p, float *, float x) { return *p * x; }
__device__ float scaled_reverse(const float *p, float *dp, float x, float seed) {
  *dp += x * seed; // overwrite the numbers
  return *p * seed;
}
void *__enzyme_register_gradient_scaled[] = {(void *)scaled, (void *)scaled_forward, (void *)scaled_reverse};
REFUSED(constant_pointer, y[i] = scaled(scratch + i, x[i]))

// The same code is allowed where no derivative passes through it.
__device__ void beside(const float *x, float *y, float *other, int *counter) {
  float r;
  asm("mul.f32 %0, %1, %1;" : "=f"(r) : "f"(other[1]));
  y[atomicAdd(counter, 1)] = *x * r * atomicAdd(other, 1.0f);
}
__global__ void allowed(float *x, float *dx, float *y, float *dy, float *other, int *counter) {
  __enzyme_autodiff((void *)beside, enzyme_dup, x, dx, enzyme_dup, y, dy, enzyme_const, other, enzyme_const, counter);
}

#endif
