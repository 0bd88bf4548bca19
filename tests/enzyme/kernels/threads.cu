// Kernels as people write them. A name that starts with `extreme` needs a forward launch first.
#include <assert.h>
#include <cooperative_groups.h>
#include <stdio.h>

#include "case.h"

// ---- Memory that threads share

FUNCTION(one_weight) { y[place()] = tanh(x[0] * x[place()] + x[1]); }
FLOAT_CASE(one_weight)

FUNCTION(stencil) {
  const int i = place();
  if (i > 0 && i < COUNT - 1) y[i] = x[i - 1] * x[i + 1] - 2 * x[i];
}
CASE(stencil)

template <class T> __device__ void dot(const T *__restrict__ x, T *__restrict__ y) {
  T total = 0;
  for (int k = 0; k <= place(); k++) total += x[k] * x[place() - k];
  y[place()] = total;
}
CASE(dot)

FUNCTION(unknown_length) {
  T value = x[place()];
  for (int k = 0; k < 40 && value * value < 30; k++) value = value * (2 + x[k] * x[k]);
  y[place()] = value;
}
CASE(unknown_length)

template <class T> struct Particle { T mass, position[2]; long long id; };
FUNCTION(structures) {
  struct Pair { T a, b; };
  const Pair first = *(const Pair *)x, own = ((const Pair *)x)[place() / 2];
  const Particle<T> made = {first.a * own.b, {first.b, own.a}, 1};
  if (place() % 2) ((Pair *)y)[place() / 2] = place() % 4 == 1 ? first : Pair{made.mass, made.position[1]};
}
FLOAT_CASE(structures)

__constant__ double coefficients[3] = {0.5, -1, 2};
FUNCTION(constants) { y[place()] = coefficients[place() % 3] * __ldg(x + place() % 7); }
CASE(constants)

FUNCTION(checks_and_prints) {
  assert(x[place()] < 100 && place() < COUNT);
  if (x[place()] > 50) printf("%f\n", double(x[place()]));
  T s, c;
  sincos(x[place()], &s, &c);
  y[place()] = s * s * c;
}
CASE(checks_and_prints)

// ---- Sums

template <class T> using Bits = typename std::conditional<sizeof(T) == 4, int, unsigned long long>::type;
__device__ int bits(float x) { return __float_as_int(x); }
__device__ unsigned long long bits(double x) { return __double_as_longlong(x); }
__device__ float number(int x) { return __int_as_float(x); }
__device__ double number(unsigned long long x) { return __longlong_as_double(x); }

FUNCTION(added) { atomicAdd(y + place() % 3, x[place()] * x[0]); }
FLOAT_CASE(added)

template <class T> __device__ T add_by_swap(T *target, T value) {
  Bits<T> old = *(Bits<T> *)target, assumed;
  do {
    assumed = old;
    old = atomicCAS((Bits<T> *)target, assumed, bits(value + number(assumed)));
  } while (assumed != old);
  return number(old);
}
FUNCTION(swapped) {
  for (int i = place(); i < COUNT; i += 50) add_by_swap(y + i % 2, x[i] * x[i]);
}
FLOAT_CASE(swapped)

FUNCTION(swapped_in_place) {
  union Both { T number; Bits<T> bits; } old, next;
  while (true) {
    old.number = *(volatile T *)y;
    next.number = old.number - 3 * x[place()] * x[1] + x[2];
    if (atomicCAS((Bits<T> *)y, old.bits, next.bits) == old.bits) break;
  }
}
CASE(swapped_in_place)

// ---- Maxima and minima

FUNCTION(extreme_fmax) {
  Bits<T> old = bits(*y), assumed;
  do {
    assumed = old;
    old = atomicCAS((Bits<T> *)y, assumed, bits(fmax(x[place()] * x[3] + x[4], number(assumed))));
  } while (assumed != old);
}
CASE(extreme_fmax)

template <class T> __device__ __noinline__ void lower(T *target, T value) {
  if (*target <= value || isnan(value)) return;
  Bits<T> old = *(Bits<T> *)target;
  while (value < number(old)) {
    const Bits<T> assumed = old;
    old = atomicCAS((Bits<T> *)target, assumed, bits(value));
    if (old == assumed) break;
  }
}
FUNCTION(extreme_guarded) {
  lower(y + place() % 2, sin(x[place()]));
  lower(y + 2, x[place()]);
}
FLOAT_CASE(extreme_guarded)

FUNCTION(extreme_with_break) {
  Bits<T> old = bits(*y), assumed;
  do {
    const T current = number(assumed = old);
    if (current <= x[place()]) break;
    old = atomicCAS((Bits<T> *)y, assumed, bits(x[place()]));
  } while (assumed != old);
}
CASE(extreme_with_break)

FUNCTION(extreme_builtin) {
  T seen, offered = x[place()];
  __atomic_load(y, &seen, __ATOMIC_RELAXED);
  while (seen < offered && !__atomic_compare_exchange(y, &seen, &offered, true, 0, 0)) {}
}
CASE(extreme_builtin)

FUNCTION(extreme_by_sign) {
  using Signed = typename std::make_signed<Bits<T>>::type;
  using Unsigned = typename std::make_unsigned<Bits<T>>::type;
  const T value = x[place()] - place() % 2 * 3;
  T *target = y + place() % 2;
  if (value >= 0) atomicMax((Signed *)target, (Signed)bits(value));
  else atomicMin((Unsigned *)target, (Unsigned)bits(value));
}
FLOAT_CASE(extreme_by_sign)

// Every thread offers the same number, and the derivative must count once.
FUNCTION(extreme_tied) { lower(y, x[0] - 9); }
CASE(extreme_tied)

// ---- Shared memory

FUNCTION(tree) {
  __shared__ T tile[BLOCK];
  const int t = threadIdx.x;
  tile[t] = x[place()];
  for (int half = BLOCK / 2; half; half /= 2) {
    __syncthreads();
    if (t < half) tile[t] = tile[t] * T(0.5) + sin(tile[t + half]);
  }
  if (t == 0) atomicAdd(y, tile[0]);
}
FLOAT_CASE(tree)

// Each thread overwrites what its neighbour has just read.
FUNCTION(rotated) {
  __shared__ T tiles[2][BLOCK + 1];
  __shared__ int order[BLOCK];
  auto group = cooperative_groups::this_thread_block();
  const int t = threadIdx.x;
  tiles[0][t] = x[place()], order[t] = (t * 5 + 1) % BLOCK;
  for (int round = 0; round < 3; round++) {
    group.sync();
    const int next = order[(t + 1) % BLOCK];
    const T mixed = tiles[round % 2][next] * tiles[round % 2][t];
    group.sync();
    tiles[1 - round % 2][t] = sin(mixed), order[t] = next;
  }
  y[place()] = tiles[1][t];
}
CASE(rotated)

FUNCTION(dynamic) {
  extern __shared__ __align__(8) unsigned char memory[];
  T *best = (T *)memory;
  int *where = (int *)(best + blockDim.x);
  const int t = threadIdx.x;
  best[t] = x[place()] * x[place()], where[t] = t;
  for (int half = blockDim.x / 2; half; half /= 2) {
    __syncthreads();
    if (t < half && best[t + half] > best[t]) best[t] = best[t + half], where[t] = where[t + half];
  }
  __syncthreads();
  y[place()] = best[0] * x[where[0]];
}
FLOAT_CASE(dynamic)

FUNCTION(softmax) {
  __shared__ T lowest, total;
  if (threadIdx.x == 0) lowest = 100, total = 0;
  __syncthreads();
  lower(&lowest, x[place()]);
  __syncthreads();
  const T weight = exp(lowest - x[place()]);
  atomicAdd(&total, weight);
  __syncthreads();
  y[place()] = weight / total + lowest;
}
REVERSE_CASE(softmax)

// ---- Shuffles

FUNCTION(down) {
  T total = x[place()] * x[place()];
  for (int half = 16; half; half /= 2) total += __shfl_down_sync(~0u, total, half);
  y[place()] = total;
}
FLOAT_CASE(down)

FUNCTION(scan) {
  T product = x[place()];
  for (int step = 1; step < 8; step *= 2) {
    const T before = __shfl_up_sync(~0u, product, step, 8);
    if (threadIdx.x % 8 >= step) product *= before;
  }
  y[place()] = product;
}
CASE(scan)

// All the lanes of a warp store the same total in one place.
FUNCTION(butterfly) {
  T total = sin(x[place()]);
  for (int mask = 1; mask < 32; mask *= 2) total += __shfl_xor_sync(~0u, total, mask);
  y[place() / 32] = total;
}
CASE(butterfly)

FUNCTION(gathered) {
  const int lane = threadIdx.x % 32;
  const unsigned mask = __ballot_sync(~0u, lane < 20);
  if (lane >= 20) return;
  const T own = x[place()], first = __shfl_sync(mask, own, 0);
  y[place()] = first * __shfl_sync(mask, own, lane * lane % 20) + __shfl_up_sync(mask, own, lane % 3);
}
CASE(gathered)

FUNCTION(in_tiles) {
  __shared__ T row[BLOCK];
  auto tile = cooperative_groups::tiled_partition<16>(cooperative_groups::this_thread_block());
  row[threadIdx.x] = tile.shfl_down(x[place()], 3) * x[place()];
  __syncwarp();
  y[place()] = row[threadIdx.x ^ 1] * row[threadIdx.x];
}
CASE(in_tiles)

// ---- Rules. Each function hides its work in assembly, so only the rule can give its derivative.

template <class T> __device__ T opaque(T x) {
  Bits<T> hidden = bits(x);
  if constexpr (sizeof(T) == 4) asm volatile("" : "+r"(hidden));
  else asm volatile("" : "+l"(hidden));
  return number(hidden);
}

template <class T> static __forceinline__ __device__ T power(T x, int n) { return n ? opaque(x) * power(x, n - 1) : 1; }
template <class T> static __device__ T power_forward(T x, int n) { return power(x, n); }
template <class T> static __device__ T power_reverse(T x, int n, T seed) { return seed * n * power(x, n - 1); }
template <class T> struct Dual { T value, tangent; };
template <class T> static __device__ Dual<T> power_tangent(T x, T dx, int n) { return {power(x, n), dx * n * power(x, n - 1)}; }

void *__enzyme_register_gradient_power[] = {(void *)power<double>, (void *)power_forward<double>, (void *)power_reverse<double>};
static void *const __enzyme_register_derivative_power[] = {(void *)power<double>, (void *)power_tangent<double>};
__device__ void *__enzyme_register_gradient_powerf[] = {(void *)power<float>, (void *)power_forward<float>, (void *)power_reverse<float>};
__device__ void *__enzyme_register_derivative_powerf[] = {(void *)power<float>, (void *)power_tangent<float>};

FUNCTION(ruled) { y[place()] = power(x[place()], 3); }
BOTH_MODES(ruled, double)
BOTH_MODES(ruled, float)

// A constant comes before the number that has a derivative.
__device__ double times(double a, double b) { return opaque(a) * opaque(b); }
__device__ double times_forward(double a, double b) { return times(a, b); }
__device__ Dual<double> times_reverse(double a, double b, double seed) { return {seed * b, seed * a}; }
void *__enzyme_register_gradient_times[] = {(void *)times, (void *)times_forward, (void *)times_reverse};
FUNCTION(after_constant) { y[place()] = times(3, x[place()]); }
REVERSE(after_constant, double)

// With a tape, and with each integer twice, as Enzyme's own convention has it.
__device__ void cube(const double *x, double *y, int i) { y[i] = power(x[i], 3); }
__device__ void *cube_forward(const double *x, double *, double *y, double *, int i, int) {
  cube(x, y, i);
  return nullptr;
}
__device__ void cube_reverse(const double *x, double *dx, double *, double *dy, int i, int, void *) {
  dx[i] += 3 * x[i] * x[i] * dy[i], dy[i] = 0;
}
void *__enzyme_register_gradient_cube[] = {(void *)cube, (void *)cube_forward, (void *)cube_reverse};
FUNCTION(taped) { cube(x, y, place()); }
REVERSE(taped, double)
