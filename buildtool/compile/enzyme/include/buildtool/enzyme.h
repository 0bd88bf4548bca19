// For the source of an [enzyme.NAME] step: Enzyme's entry points, and what it takes to write one
// kernel for both the CPU and the GPU. It needs no other header. See docs/enzyme.md.
#pragma once

#if defined(__CUDA_ARCH__) || (defined(__NVPTX__) && !defined(__CUDACC__))
#define BUILDTOOL_ON_GPU
#endif
#ifdef __CUDACC__
#define BUILDTOOL_MARKER extern "C" __device__ int
#define BUILDTOOL_ANYWHERE __host__ __device__
#else
#define BUILDTOOL_MARKER extern "C" int
#define BUILDTOOL_ANYWHERE
#endif

// Markers that say how the next argument takes part.
BUILDTOOL_MARKER enzyme_const;     // not differentiated
BUILDTOOL_MARKER enzyme_out;       // a number, whose derivative is returned
BUILDTOOL_MARKER enzyme_dup;       // a pointer, followed by a pointer to its derivatives
BUILDTOOL_MARKER enzyme_dupnoneed; // the same, where the values themselves need not be written

// Reverse mode: runs the function, then its derivative.
template <class Result = void, class... Arguments>
BUILDTOOL_ANYWHERE Result __enzyme_autodiff(void *, Arguments...);
// The derivative alone. The last argument is the tape, null if the function needs none.
template <class Result = void, class... Arguments>
BUILDTOOL_ANYWHERE Result __enzyme_reverse(void *, Arguments...);
// Forward mode.
template <class Result = void, class... Arguments>
BUILDTOOL_ANYWHERE Result __enzyme_fwddiff(void *, Arguments...);

// Gives Enzyme the two halves of the derivative of a function. `name` is any new word.
#define BUILDTOOL_ENZYME_RULE(name, function, forward, reverse) \
  void *__enzyme_register_gradient_##name[] = {(void *)function, (void *)forward, (void *)reverse}

// Starts a definition that is a kernel in the PTX, and a C function in the object.
#ifdef __CUDACC__
#define BUILDTOOL_KERNEL extern "C" __global__ void
#elif defined(__NVPTX__)
#define BUILDTOOL_KERNEL extern "C" __attribute__((nvptx_kernel)) void
#else
#define BUILDTOOL_KERNEL extern "C" void
#endif

namespace buildtool {

// This thread's number in a one-dimensional launch, and how many there are. A CPU has one.
#ifdef BUILDTOOL_ON_GPU
BUILDTOOL_ANYWHERE inline long long thread_index() {
  return (long long)__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() +
         __nvvm_read_ptx_sreg_tid_x();
}
BUILDTOOL_ANYWHERE inline long long thread_count() {
  return (long long)__nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_ntid_x();
}
#else
BUILDTOOL_ANYWHERE inline long long thread_index() { return 0; }
BUILDTOOL_ANYWHERE inline long long thread_count() { return 1; }
#endif

// Reads an input that other threads read too, so that its derivative is an atomic addition. On a
// GPU every read is like that. On the CPU it is for a function that you call from several threads.
template <class T> BUILDTOOL_ANYWHERE T shared(const T *input) { return *input; }

#ifndef BUILDTOOL_ON_GPU
namespace detail {

template <class T> struct Taped {
  void *tape;
  T value;
};
template <class T> Taped<T> shared_forward(const T *input, T *) { return {nullptr, *input}; }
template <class T> void shared_reverse(const T *, T *derivative, T seed, void *) {
  __atomic_fetch_add(derivative, seed, __ATOMIC_RELAXED);
}

BUILDTOOL_ENZYME_RULE(shared_f32, shared<float>, shared_forward<float>, shared_reverse<float>);
BUILDTOOL_ENZYME_RULE(shared_f64, shared<double>, shared_forward<double>, shared_reverse<double>);

} // namespace detail
#endif

} // namespace buildtool
