// MinGW defines each of Microsoft's intrinsics unless the compiler has it. The device half denies
// having the host's, and then rejects MinGW's version, so it is given the declarations alone.
#pragma clang system_header

#ifdef __CUDA_ARCH__
#pragma push_macro("__has_builtin")
#undef __has_builtin
#define __has_builtin(name) 1
#include_next <psdk_inc/intrin-impl.h>
#pragma pop_macro("__has_builtin")
#else
#include_next <psdk_inc/intrin-impl.h>
#endif
