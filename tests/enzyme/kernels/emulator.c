// Runs a kernel's LLVM IR on the CPU, so that gradients can be checked where there is no GPU.
//
// Each thread is a coroutine that runs until it has to wait. Blocks run one after another, and
// each finds rubbish in its shared memory. Races within a step cannot show here; a missing barrier does.
#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { MOST_THREADS = 64, STACK = 1 << 18, DYNAMIC_BYTES = 2048 };
enum State { READY, AT_BARRIER, IN_WARP, DONE };

static struct Thread {
  ucontext_t context;
  enum State state;
  unsigned mask, present;
  int sent, received[32];
  char stack[STACK];
} threads[MOST_THREADS];
static ucontext_t scheduler;
static int self, block, thread_count, block_count, has_failed;
static void (*kernel)(void *, void *, void *, void *);
static void **arguments;

__attribute__((section("gpu_shared"), aligned(16))) char dynamic_shared[DYNAMIC_BYTES];
extern char __start_gpu_shared[], __stop_gpu_shared[];

static void wait_as(enum State state) {
  threads[self].state = state;
  swapcontext(&threads[self].context, &scheduler);
}

static void start(void) {
  kernel(arguments[0], arguments[1], arguments[2], arguments[3]);
  wait_as(DONE);
}

static int release_warp(int first) {
  struct Thread *warp = &threads[first & ~31];
  unsigned mask = threads[first].mask, present = 0;
  for (int lane = 0; lane < 32; lane++) {
    if (!(mask >> lane & 1) || warp[lane].state == DONE) continue;
    if (warp[lane].state != IN_WARP || warp[lane].mask != mask) return 0;
    present |= 1u << lane;
  }
  for (int lane = 0; lane < 32; lane++) {
    if (!(present >> lane & 1)) continue;
    for (int other = 0; other < 32; other++) warp[lane].received[other] = warp[other].sent;
    warp[lane].present = present, warp[lane].state = READY;
  }
  return 1;
}

// Returns whether any thread can go on.
static int release(void) {
  int waiting = 0, done = 0, released = 0;
  for (int i = 0; i < thread_count; i++) {
    if (threads[i].state == IN_WARP) released |= release_warp(i);
    waiting += threads[i].state == AT_BARRIER, done += threads[i].state == DONE;
  }
  if (!waiting || waiting + done < thread_count) return released;
  for (int i = 0; i < thread_count; i++) {
    if (threads[i].state == AT_BARRIER) threads[i].state = READY;
  }
  return 1;
}

// Returns 0, or 1 if an assertion failed, or 2 if threads wait for ever.
int launch(void *function, int blocks, int size, void **given, int is_backwards) {
  kernel = function, block_count = blocks, thread_count = size, arguments = given, has_failed = 0;
  for (block = 0; block < blocks; block++) {
    memset(__start_gpu_shared, 0x44, __stop_gpu_shared - __start_gpu_shared);
    for (int i = 0; i < MOST_THREADS; i++) {
      threads[i].state = i < size ? READY : DONE;
      getcontext(&threads[i].context);
      threads[i].context.uc_stack = (stack_t){.ss_sp = threads[i].stack, .ss_size = STACK};
      makecontext(&threads[i].context, start, 0);
    }
    do {
      for (int i = 0; i < size; i++) {
        self = is_backwards ? size - 1 - i : i;
        if (threads[self].state == READY) swapcontext(&scheduler, &threads[self].context);
        if (has_failed) return 1;
      }
    } while (release());
    for (int i = 0; i < size; i++) {
      if (threads[i].state != DONE) return 2;
    }
  }
  return 0;
}

static struct Thread *exchange(unsigned mask, int value) {
  threads[self].mask = mask, threads[self].sent = value;
  wait_as(IN_WARP);
  return &threads[self];
}

// As the PTX manual describes shfl.sync.
#define SHUFFLE(mode, source, is_valid)                                        \
  int nvvm_shfl_sync_##mode##_i32(unsigned mask, int value, int b, int c) {    \
    const int lane = self & 31, segment = c >> 8 & 31, first = lane & segment; \
    const int limit = first | (c & 31 & ~segment), j = (b &= 31, source);      \
    return exchange(mask, value)->received[is_valid ? j : lane];               \
  }                                                                            \
  float nvvm_shfl_sync_##mode##_f32(unsigned mask, float value, int b, int c) { \
    union { float number; int bits; } both = {value};                          \
    both.bits = nvvm_shfl_sync_##mode##_i32(mask, both.bits, b, c);            \
    return both.number;                                                        \
  }
SHUFFLE(up, lane - b, j >= limit)
SHUFFLE(down, lane + b, j <= limit)
SHUFFLE(bfly, lane ^ b, j <= limit)
SHUFFLE(idx, first | (b & ~segment), j <= limit)

unsigned nvvm_vote_ballot_sync(unsigned mask, _Bool vote) {
  const struct Thread *own = exchange(mask, vote);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; lane++) votes |= (own->received[lane] & 1u) << lane;
  return votes & own->present;
}
_Bool nvvm_vote_all_sync(unsigned mask, _Bool vote) { return !nvvm_vote_ballot_sync(mask, !vote); }
void nvvm_bar_warp_sync(unsigned mask) { exchange(mask, 0); }
void nvvm_barrier_cta_sync_aligned_all(int id) { wait_as(AT_BARRIER); }
void nvvm_barrier_cta_sync_all(int id) { wait_as(AT_BARRIER); }
void nvvm_membar_cta(void) {}
_Bool nvvm_isspacep_local(char *p) { return (size_t)(p - threads[self].stack) < STACK; }

#define REGISTER(name, value) int nvvm_read_ptx_sreg_##name(void) { return value; }
#define AXES(name, x, others) REGISTER(name##_x, x) REGISTER(name##_y, others) REGISTER(name##_z, others)
AXES(tid, self, 0)
AXES(ntid, thread_count, 1)
AXES(ctaid, block, 0)
AXES(nctaid, block_count, 1)
REGISTER(laneid, self & 31)
REGISTER(dynamic_smem_size, DYNAMIC_BYTES)

void __assertfail(const char *text, const char *file, unsigned line, const char *function, size_t n) {
  has_failed = 1;
  wait_as(DONE);
}
int gpu_vprintf(const char *format, void *values) { return 0; }

#define MATH(name)                                    \
  double __nv_##name(double x) { return name(x); }    \
  float __nv_##name##f(float x) { return name##f(x); }
MATH(sin) MATH(cos) MATH(exp) MATH(log) MATH(sqrt) MATH(tanh) MATH(cosh)
double __nv_fmax(double a, double b) { return fmax(a, b); }
float __nv_fmaxf(float a, float b) { return fmaxf(a, b); }
double __nv_fmin(double a, double b) { return fmin(a, b); }
float __nv_fminf(float a, float b) { return fminf(a, b); }
void __nv_sincos(double x, double *s, double *c) { sincos(x, s, c); }
void __nv_sincosf(float x, float *s, float *c) { sincosf(x, s, c); }
int __nv_isnand(double x) { return x != x; }
int __nv_isnanf(float x) { return x != x; }
int __nv_signbitd(double x) { return !!signbit(x); }
int __nv_signbitf(float x) { return !!signbit(x); }
