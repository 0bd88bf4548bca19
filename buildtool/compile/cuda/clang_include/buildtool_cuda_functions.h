// The everyday functions that nvcc offers and that clang's CUDA headers lack.
#pragma once
#pragma clang system_header

// With nvcc, host code has `min` and `max` too. A mixed pair is compared in the unsigned type.
#define BUILDTOOL_PAIR(Result, A, B)                                          \
  static inline Result min(A a, B b) { return (Result)a < (Result)b ? a : b; } \
  static inline Result max(A a, B b) { return (Result)a > (Result)b ? a : b; }
#define BUILDTOOL_INTEGER(T)                       \
  BUILDTOOL_PAIR(T, T, T)                          \
  BUILDTOOL_PAIR(unsigned T, unsigned T, T)        \
  BUILDTOOL_PAIR(unsigned T, T, unsigned T)        \
  BUILDTOOL_PAIR(unsigned T, unsigned T, unsigned T)
#define BUILDTOOL_REAL(Result, A, B)                                   \
  static inline Result min(A a, B b) { return __builtin_fmin(a, b); } \
  static inline Result max(A a, B b) { return __builtin_fmax(a, b); }
BUILDTOOL_INTEGER(int)
BUILDTOOL_INTEGER(long)
BUILDTOOL_INTEGER(long long)
BUILDTOOL_REAL(float, float, float)
BUILDTOOL_REAL(double, float, double)
BUILDTOOL_REAL(double, double, float)
BUILDTOOL_REAL(double, double, double)
#undef BUILDTOOL_PAIR
#undef BUILDTOOL_INTEGER
#undef BUILDTOOL_REAL

static inline void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
#ifdef _WIN32
static inline double exp10(double x) { return pow(10.0, x); }
static inline float exp10f(float x) { return powf(10.0f, x); }
#endif

__device__ static inline int __signbit(double x) { return __builtin_signbit(x); }

// Loads and stores with a cache hint. A value travels as the integers that make up its bytes.
namespace __buildtool {
template <int Size> struct Bits;
template <> struct Bits<1> { unsigned short low; };
template <> struct Bits<2> { unsigned short low; };
template <> struct Bits<4> { unsigned low; };
template <> struct Bits<8> { unsigned long long low; };
template <> struct Bits<16> { unsigned long long low, high; };
template <class T> struct Same { typedef T type; };
}  // namespace __buildtool

#define BUILDTOOL_LOAD_ONE(hint, size, form, kind)                                                \
  __device__ static inline void load_##hint(const void *from, Bits<size> &to) {                   \
    asm volatile("ld.global." #hint "." form " %0, [%1];" : kind(to.low) : "l"(from) : "memory"); \
  }
#define BUILDTOOL_LOAD(hint)                                                  \
  namespace __buildtool {                                                     \
  BUILDTOOL_LOAD_ONE(hint, 1, "u8", "=h")                                     \
  BUILDTOOL_LOAD_ONE(hint, 2, "u16", "=h")                                    \
  BUILDTOOL_LOAD_ONE(hint, 4, "u32", "=r")                                    \
  BUILDTOOL_LOAD_ONE(hint, 8, "u64", "=l")                                    \
  __device__ static inline void load_##hint(const void *from, Bits<16> &to) { \
    asm volatile("ld.global." #hint ".v2.u64 {%0, %1}, [%2];"                 \
                 : "=l"(to.low), "=l"(to.high) : "l"(from) : "memory");       \
  }                                                                           \
  }                                                                           \
  template <class T> __device__ inline T __ld##hint(const T *from) {          \
    static_assert(alignof(T) == sizeof(T), "this type has no single load");   \
    __buildtool::Bits<sizeof(T)> bits;                                        \
    __buildtool::load_##hint(from, bits);                                     \
    T value;                                                                  \
    __builtin_memcpy(&value, &bits, sizeof value);                            \
    return value;                                                             \
  }
#define BUILDTOOL_STORE_ONE(hint, size, form, kind)                                             \
  __device__ static inline void store_##hint(void *to, Bits<size> from) {                       \
    asm volatile("st.global." #hint "." form " [%0], %1;" ::"l"(to), kind(from.low) : "memory"); \
  }
#define BUILDTOOL_STORE(hint)                                                            \
  namespace __buildtool {                                                                \
  BUILDTOOL_STORE_ONE(hint, 1, "u8", "h")                                                \
  BUILDTOOL_STORE_ONE(hint, 2, "u16", "h")                                               \
  BUILDTOOL_STORE_ONE(hint, 4, "u32", "r")                                               \
  BUILDTOOL_STORE_ONE(hint, 8, "u64", "l")                                               \
  __device__ static inline void store_##hint(void *to, Bits<16> from) {                  \
    asm volatile("st.global." #hint ".v2.u64 [%0], {%1, %2};"                            \
                 ::"l"(to), "l"(from.low), "l"(from.high) : "memory");                   \
  }                                                                                      \
  }                                                                                      \
  template <class T>                                                                     \
  __device__ inline void __st##hint(T *to, typename __buildtool::Same<T>::type value) { \
    static_assert(alignof(T) == sizeof(T), "this type has no single store");             \
    __buildtool::Bits<sizeof(T)> bits = {};                                              \
    __builtin_memcpy(&bits, &value, sizeof value);                                       \
    __buildtool::store_##hint(to, bits);                                                 \
  }
BUILDTOOL_LOAD(ca)
BUILDTOOL_LOAD(cg)
BUILDTOOL_LOAD(cs)
BUILDTOOL_LOAD(cv)
BUILDTOOL_LOAD(lu)
BUILDTOOL_STORE(wb)
BUILDTOOL_STORE(cg)
BUILDTOOL_STORE(cs)
BUILDTOOL_STORE(wt)
#undef BUILDTOOL_LOAD_ONE
#undef BUILDTOOL_LOAD
#undef BUILDTOOL_STORE_ONE
#undef BUILDTOOL_STORE
