// One case for each math function, on a GPU.
#define EVERY_TYPE
#include "case.h"

#define F(name) \
  [](auto... given) { if constexpr (sizeof(T) == 4) return name##f(given...); else return name(given...); }
#define NUMBERS \
  const int i = place(); \
  const T a = x[i], b = x[(i + 1) % COUNT], c = x[(i + 2) % COUNT], d = x[(i + 3) % COUNT]
#define ANY(name, ...) FUNCTION(of_##name) { NUMBERS; y[i] = __VA_ARGS__; } CASE(of_##name)
#define ONLY_GPU(name, narrow, wide)                                        \
  FUNCTION(of_##name) {                                                     \
    NUMBERS;                                                                \
    if constexpr (sizeof(T) == 4) y[i] = narrow; else y[i] = wide;          \
  }                                                                         \
  CASE(of_##name)

#include "functions.h"
