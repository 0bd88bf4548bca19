// What the rules in threads.cc call. This is linked in after Enzyme has run.
#include "rule.h"

#ifdef FOR_GPU
// A GPU has no atomic operations on a thread's own stack.
#define IS_PRIVATE(p) __nvvm_isspacep_local(p)
#else
#define IS_PRIVATE(p) false
#endif

RULE void __buildtool_active(int) {}
RULE void __buildtool_active_if_same(void *, void *, int) {}
RULE void __buildtool_watch_pointer(void *, int) {}

#define ACCESS(T, S)                                                                   \
  RULE void __buildtool_watch_##S(T, int) {}                                           \
  RULE void __buildtool_stay_##S(T *, T) {}                                            \
  RULE void __buildtool_hold_##S(T) {}                                                 \
  RULE T __buildtool_zero_##S(T) { return -T(0); }                                     \
  RULE void __buildtool_touched_##S(T *) {}                                            \
                                                                                       \
  RULE T __buildtool_peek_##S(T *p) { return *(volatile T *)p; }                       \
  RULE T __buildtool_peek_##S##__private(T *p) { return *p; }                          \
  RULE void __buildtool_add_##S##__private(T *p, T amount) { *p += amount; }           \
  RULE void __buildtool_add_##S(T *p, T amount) {                                      \
    if (IS_PRIVATE(p)) return __buildtool_add_##S##__private(p, amount);               \
    __atomic_fetch_add(p, amount, __ATOMIC_RELAXED);                                   \
  }                                                                                    \
  RULE T __buildtool_take_##S##__private(T *p) {                                       \
    const T taken = *p;                                                                \
    *p = 0;                                                                            \
    return taken;                                                                      \
  }                                                                                    \
  RULE T __buildtool_take_##S(T *p) {                                                  \
    if (IS_PRIVATE(p)) return __buildtool_take_##S##__private(p);                      \
    T zero = 0, taken;                                                                 \
    __atomic_exchange(p, &zero, &taken, __ATOMIC_RELAXED);                             \
    return taken;                                                                      \
  }
FOR_BOTH_TYPES(ACCESS)

#ifdef FOR_GPU

using Size = unsigned long long;
extern "C" void *malloc(Size);
extern "C" void free(void *);
extern "C" void __assertfail(const char *text, const char *file, unsigned line, const char *, Size);

// libdevice lacks this one, which CUDA calls __tanhf.
RULE float fast_tanhf(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

// ---- Barriers

TOGETHER void aligned_barrier(unsigned) asm("llvm.nvvm.barrier.cta.sync.aligned.all");
TOGETHER void unaligned_barrier(unsigned) asm("llvm.nvvm.barrier.cta.sync.all");

#define BARRIER(name, wait)                                       \
  TOGETHER void __buildtool_##name(unsigned n) { wait(n); }       \
  TOGETHER void __buildtool_wait_##name(unsigned n) { wait(n); }
BARRIER(block, aligned_barrier)
BARRIER(block_unaligned, unaligned_barrier)
BARRIER(warp, __nvvm_bar_warp_sync)
TOGETHER void __buildtool_block_in_reverse(unsigned) {}

// ---- Shuffles

namespace {

enum Mode { INDEX, UP, DOWN, BUTTERFLY };
constexpr int WHOLE_WARP = 31;

__attribute__((convergent)) int send(unsigned mask, int x, int lane, int clamp, int mode) {
  switch (mode) {
  case UP: return __nvvm_shfl_sync_up_i32(mask, x, lane, clamp);
  case DOWN: return __nvvm_shfl_sync_down_i32(mask, x, lane, clamp);
  case BUTTERFLY: return __nvvm_shfl_sync_bfly_i32(mask, x, lane, clamp);
  default: return __nvvm_shfl_sync_idx_i32(mask, x, lane, clamp);
  }
}

template <class T> __attribute__((convergent)) T send(unsigned mask, T x, int lane, int clamp, int mode) {
  struct Words { int each[sizeof(T) / 4]; } words = __builtin_bit_cast(Words, x);
  for (int &word : words.each) word = send(mask, word, lane, clamp, mode);
  return __builtin_bit_cast(T, words);
}

// Each lane gets the sum of the seeds of the lanes that read from it.
template <class T> __attribute__((convergent)) T send_back(unsigned mask, T seed, int lane, int clamp, int mode) {
  const int self = __nvvm_read_ptx_sreg_laneid(), source = send(mask, self, lane, clamp, mode);
  const unsigned present = __nvvm_vote_ballot_sync(mask, true);
  const auto from = [&](int reader) {
    const bool reads_this = send(mask, source, reader, WHOLE_WARP, INDEX) == self;
    const T amount = send(mask, seed, reader, WHOLE_WARP, INDEX);
    return reads_this && (present >> reader & 1) ? amount : T(0);
  };
  const int first = __builtin_ctz(present);
  if (mode != INDEX && __nvvm_vote_all_sync(mask, lane == send(mask, lane, first, WHOLE_WARP, INDEX))) {
    // When all lanes look equally far, a lane is read by at most one other, and by itself.
    const int other = (mode == UP ? self + lane : mode == DOWN ? self - lane : self ^ lane) & 31;
    const T amount = from(other);
    return (other == self ? 0 : amount) + (source == self ? seed : 0);
  }
  T total = 0;
  for (unsigned left = present; left; left &= left - 1) total += from(__builtin_ctz(left));
  return total;
}

} // namespace

#define SHUFFLE(T, S, name, how)                                                         \
  TOGETHER T __buildtool_##name##_##S(unsigned mask, T x, int lane, int clamp, int mode) { \
    return how(mask, x, lane, clamp, mode);                                              \
  }
#define SHUFFLES(T, S) \
  SHUFFLE(T, S, shuffle, send) SHUFFLE(T, S, send, send) SHUFFLE(T, S, send_back, send_back)
FOR_BOTH_TYPES(SHUFFLES)

// ---- Memory for derivatives

RULE void *__buildtool_malloc(Size size) {
  void *memory = malloc(size ? size : 1);
  if (!memory) {
    __assertfail("the GPU's heap has room for this derivative: raise cudaLimitMallocHeapSize",
                 "buildtool", 0, "", 1);
  }
  return memory;
}

// A GPU has neither of these. Enzyme calls `realloc` only to double a tape.
RULE void *__buildtool_calloc(Size count, Size size) {
  return __builtin_memset(__buildtool_malloc(count * size), 0, count * size);
}
RULE void *__buildtool_realloc(void *old, Size size) {
  void *memory = __buildtool_malloc(size);
  if (old) __builtin_memcpy(memory, old, size / 2);
  free(old);
  return memory;
}

namespace {

unsigned thread_in_block() {
  const unsigned row = __nvvm_read_ptx_sreg_tid_z() * __nvvm_read_ptx_sreg_ntid_y() +
                       __nvvm_read_ptx_sreg_tid_y();
  return row * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
}

unsigned block_size() {
  return __nvvm_read_ptx_sreg_ntid_x() * __nvvm_read_ptx_sreg_ntid_y() *
         __nvvm_read_ptx_sreg_ntid_z();
}

} // namespace

RULE unsigned dynamic_shared_size() asm("llvm.nvvm.read.ptx.sreg.dynamic_smem_size");

// Every thread of a block calls these at the start of a kernel.
TOGETHER void __buildtool_clear(unsigned *words, unsigned size) {
  for (unsigned i = thread_in_block(); i < size / 4; i += block_size()) words[i] = 0;
  aligned_barrier(0);
}

// A launch makes room for its own dynamic shared memory only. The derivatives go on the heap,
// followed by a count of the threads that have not finished.
TOGETHER void __buildtool_enter(unsigned **derivatives) {
  const unsigned size = dynamic_shared_size();
  if (thread_in_block() == 0) {
    *derivatives = (unsigned *)__buildtool_malloc(size + 4);
    (*derivatives)[size / 4] = block_size();
  }
  aligned_barrier(0);
  __buildtool_clear(*derivatives, size);
}

RULE void __buildtool_leave(unsigned **derivatives) {
  unsigned *memory = *derivatives;
  __nvvm_membar_cta();
  if (__atomic_fetch_sub(memory + dynamic_shared_size() / 4, 1, __ATOMIC_RELAXED) == 1) free(memory);
}

#endif
