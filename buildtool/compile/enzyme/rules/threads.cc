// The rules for what threads do together: memory that they share, barriers, shuffles and atomic
// updates. What is only declared here is defined in runtime.cc, out of Enzyme's sight.
#include "rule.h"

// Stays in Enzyme's output only if a derivative passes through the watched value.
RULE void __buildtool_active(int mark);

RULE void __buildtool_watch_pointer(LENT void *, int);
RULE void __buildtool_watch_pointer__forward(void *, void *, int mark) { __buildtool_active(mark); }
RULE void __buildtool_watch_pointer__reverse(void *, void *, int) {}
RULE void __buildtool_watch_pointer__tangent(void *, void *, int mark) { __buildtool_active(mark); }

#define WATCH(T, S)                                                                        \
  RULE void __buildtool_watch_##S(T, int);                                                 \
  RULE void __buildtool_watch_##S##__forward(T, int mark) { __buildtool_active(mark); }    \
  RULE One<T> __buildtool_watch_##S##__reverse(T, int) { return {0}; }                     \
  RULE void __buildtool_watch_##S##__tangent(T, T, int mark) { __buildtool_active(mark); }

// Returns -0, which changes nothing that it is added to, and is active if its argument is.
#define ZERO(T, S)                                                                         \
  RULE T __buildtool_zero_##S##__forward(T) { return -T(0); }                              \
  RULE One<T> __buildtool_zero_##S##__reverse(T, T) { return {0}; }                        \
  RULE Two<T> __buildtool_zero_##S##__tangent(T, T) { return {-T(0), 0}; }

// Keeps a call that does nothing from being optimized away.
#define STAY(S) __buildtool_stay_##S(p, x)

// For a pointer that has no derivatives, reverse mode passes the pointer itself a second time.
// Forward mode then differentiates the function's body instead.
#define ACCESS(T, S)                                                                       \
  RULE void __buildtool_add_##S(LENT T *derivative, T amount);                             \
  RULE T __buildtool_take_##S(LENT T *derivative);                                         \
  RULE T __buildtool_peek_##S(LENT T *place);                                              \
  RULE void __buildtool_stay_##S(LENT T *, T);                                             \
  READ(T, S, read)                                                                         \
  READ(T, S, read_unchanging)                                                              \
  WRITTEN(T, S, written, )                                                                 \
  WRITTEN(T, S, written_to_shared, *dp = 0)                                                \
                                                                                           \
  /* Follows an atomic addition to shared memory. */                                       \
  RULE void __buildtool_touched_##S(LENT T *);                                             \
  RULE void __buildtool_touched_##S##__forward(T *p, T *dp) { if (dp != p) *dp = 0; }      \
  RULE void __buildtool_touched_##S##__reverse(T *, T *) {}                                \
  RULE void __buildtool_touched_##S##__tangent(T *, T *) {}                                \
                                                                                           \
  /* Stands beside a loop that adds x to *p. */                                            \
  RULE void __buildtool_summed_##S(T *p, T x) { STAY(S); }                                 \
  RULE void __buildtool_summed_##S##__forward(T *, T *, T) {}                              \
  RULE One<T> __buildtool_summed_##S##__reverse(T *p, T *dp, T) {                          \
    return {dp == p ? 0 : __buildtool_peek_##S(dp)};                                       \
  }                                                                                        \
  RULE void __buildtool_summed_##S##__tangent(T *p, T *dp, T, T dx) {                      \
    if (dp != p) __buildtool_add_##S(dp, dx);                                              \
  }                                                                                        \
                                                                                           \
  /* Stands before a maximum (sign 1) or a minimum (-1), or after either (0). Of the */    \
  /* threads whose x is the finished result, the first takes the whole derivative. */      \
  RULE void __buildtool_offered_##S(T *p, T x, int) { STAY(S); }                           \
  RULE void __buildtool_offered_##S##__forward(T *, T *, T, int) {}                        \
  RULE One<T> __buildtool_offered_##S##__reverse(T *p, T *dp, T x, int) {                  \
    return {dp != p && x == __buildtool_peek_##S(p) ? __buildtool_take_##S(dp) : 0};       \
  }                                                                                        \
  RULE void __buildtool_offered_##S##__tangent(T *p, T *dp, T x, T dx, int sign) {         \
    const T best = __buildtool_peek_##S(p);                                                \
    if (dp != p && (x == best || (sign > 0 && x > best) || (sign < 0 && x < best))) *dp = dx; \
  }

// Other threads may read the same number, so its derivative is added to atomically.
#define READ(T, S, name)                                                                   \
  RULE T __buildtool_##name##_##S(const T *p) { return *p; }                               \
  RULE T __buildtool_##name##_##S##__forward(const T *p, T *) { return *p; }               \
  RULE void __buildtool_##name##_##S##__reverse(const T *p, T *dp, T seed) {               \
    if (dp != p) __buildtool_add_##S(dp, seed);                                            \
  }                                                                                        \
  RULE Two<T> __buildtool_##name##_##S##__tangent(const T *p, const T *dp) {               \
    return {__buildtool_read_##S(p), dp == p ? 0 : __buildtool_read_##S(dp)};              \
  }

// Follows a store. Other threads may store the same number there, and one may take its derivative.
// Shared memory starts out as rubbish, so its derivative is cleared where it is written.
#define WRITTEN(T, S, name, clear)                                                         \
  RULE void __buildtool_##name##_##S(T *p, T x) { STAY(S); }                               \
  RULE void __buildtool_##name##_##S##__forward(T *p, T *dp, T) { if (dp != p) clear; }    \
  RULE One<T> __buildtool_##name##_##S##__reverse(T *p, T *dp, T) {                        \
    return {dp == p ? 0 : __buildtool_take_##S(dp)};                                       \
  }                                                                                        \
  RULE void __buildtool_##name##_##S##__tangent(T *, T *, T, T) {}

FOR_BOTH_TYPES(WATCH)
FOR_BOTH_TYPES(ZERO)
FOR_BOTH_TYPES(ACCESS)

#ifdef FOR_GPU

// The derivative waits wherever the function did.
#define BARRIER(name)                                                                      \
  TOGETHER void __buildtool_##name(unsigned);                                              \
  TOGETHER void __buildtool_wait_##name(unsigned);                                         \
  TOGETHER void __buildtool_##name##__forward(unsigned n) { __buildtool_wait_##name(n); }  \
  TOGETHER void __buildtool_##name##__reverse(unsigned n) { __buildtool_wait_##name(n); }  \
  TOGETHER void __buildtool_##name##__tangent(unsigned n) { __buildtool_##name(n); }
BARRIER(block)
BARRIER(block_unaligned)
BARRIER(warp)

// A barrier of the derivative alone.
TOGETHER void __buildtool_block_in_reverse(unsigned);
TOGETHER void __buildtool_block_in_reverse__forward(unsigned) {}
TOGETHER void __buildtool_block_in_reverse__reverse(unsigned n) { __buildtool_wait_block(n); }
TOGETHER void __buildtool_block_in_reverse__tangent(unsigned) {}

#define SHUFFLE(T, S)                                                                          \
  TOGETHER T __buildtool_shuffle_##S(unsigned mask, T x, int lane, int clamp, int mode);       \
  TOGETHER T __buildtool_send_##S(unsigned mask, T x, int lane, int clamp, int mode);          \
  TOGETHER T __buildtool_send_back_##S(unsigned mask, T seed, int lane, int clamp, int mode);  \
  TOGETHER T __buildtool_shuffle_##S##__forward(unsigned mask, T x, int lane, int clamp,       \
                                                int mode) {                                    \
    return __buildtool_send_##S(mask, x, lane, clamp, mode);                                   \
  }                                                                                            \
  TOGETHER One<T> __buildtool_shuffle_##S##__reverse(unsigned mask, T, int lane, int clamp,    \
                                                     int mode, T seed) {                       \
    return {__buildtool_send_back_##S(mask, seed, lane, clamp, mode)};                         \
  }                                                                                            \
  TOGETHER Two<T> __buildtool_shuffle_##S##__tangent(unsigned mask, T x, T dx, int lane,       \
                                                     int clamp, int mode) {                    \
    return {__buildtool_shuffle_##S(mask, x, lane, clamp, mode),                               \
            __buildtool_shuffle_##S(mask, dx, lane, clamp, mode)};                             \
  }
FOR_BOTH_TYPES(SHUFFLE)

#endif
