#include <algorithm>
#include <cassert>
#include <cmath>
#include <complex>

#ifdef _WIN32
#include <windows.h>
#endif

#include "check.h"

#if !defined(__NVCC__) || __CUDACC_VER_MAJOR__ < 12 || !defined(__CUDA_ARCH_LIST__)
#error "projects test these macros"
#endif

int failures;
void check_algorithms();
void check_groups();
void check_halves();

struct Awkward {
  char first;
  long second;
  char small : 3;
  int large : 20;
#ifdef __CUDA__
  long double unused;
#else  // In device code, nvcc takes a long double for a double.
  double unused;
#endif
  wchar_t letter;
  long2 pair;
};
__global__ void read_members(Awkward given, long long *out) {
  out[0] = given.first + given.second + given.small + given.large + given.letter + given.pair.y;
  out[1] = sizeof given;
}

__constant__ int scale;
__device__ int launches;
template <class F> __global__ void apply(F f, int *out) {
  extern __shared__ int turned[];
  turned[blockDim.x - 1 - threadIdx.x] = f(threadIdx.x) * scale;
  __syncthreads();
  __stcs(out + threadIdx.x, turned[threadIdx.x]);
  if (threadIdx.x == 0) atomicAdd(&launches, 1);
}

__global__ void divide_and_root(const float *in, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[3 * i] = 1.7f / __ldca(in + i);
  out[3 * i + 1] = sqrtf(__ldlu(in + i));
  out[3 * i + 2] = in[i] * 1e-42f;
}

// Only a warp's leader sets `base`.
__global__ void aggregate(int *counter, double *out) {
  int base;
  if (threadIdx.x % 32 == 0) base = atomicAdd(counter, 32);
  out[threadIdx.x] = __shfl_sync(~0u, base, 0) + threadIdx.x % 32 + pow(float(counter[1]), 2);
}

struct Shape {
  __device__ virtual int corners() const { return 0; }
};
struct Square : Shape {
  __device__ int corners() const override { return 4; }
};
__global__ void use_objects(int *out) {
  Shape *shape = out[0] ? new Shape : new Square;
  out[0] = shape->corners() + max(1, 2) + int(std::pow(2.0f, 3.0f)) + int(lround(2.5));
  ::operator delete(shape);
}

__global__ void read_texture(cudaTextureObject_t texture, float *out) {
  *out = tex1Dfetch<float>(texture, 2);
}
__global__ void in_clusters(unsigned *out) {
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(*out));
#endif
}
__global__ void speak(int x) { std::printf("the GPU says %d %.1f %s\n", x, 2.5, "hello"); }
__global__ void insist(int x) { assert(x == 1); }

void check_language() {
  OnGpu<long long> members(2);
  read_members<<<1, 1>>>(Awkward{1, 20, 3, 400, 0, 5000, {0, 60000}}, members.data);
  CHECK(members.get() == (std::vector<long long>{65424, sizeof(Awkward)}));

  int three = 3, offset = min(10, 20), count = 0;
  cudaMemcpyToSymbol(scale, &three, sizeof three);
  OnGpu<int> turned(4);
  apply<<<1, 4, 4 * sizeof(int)>>>([=] __device__(int i) { return i + offset; }, turned.data);
  CHECK(turned.get() == (std::vector<int>{39, 36, 33, 30}));
  cudaMemcpyFromSymbol(&count, launches, sizeof count);
  CHECK(count == 1);

  // Without -use_fast_math these are correctly rounded, and subnormal numbers survive.
  std::vector<float> numbers, exact;
  for (int i = 1; i <= 4096; ++i) {
    numbers.push_back(i * 0.37f);
    exact.insert(exact.end(), {1.7f / numbers.back(), std::sqrt(numbers.back()), numbers.back() * 1e-42f});
  }
  OnGpu<float> in(numbers), out(3 * 4096);
  divide_and_root<<<16, 256>>>(in.data, out.data);
  CHECK(out.get() == exact);

  OnGpu<int> counter(std::vector<int>{0, 4097});
  OnGpu<double> places(32);
  aggregate<<<1, 32>>>(counter.data, places.data);
  CHECK(counter.get()[0] == 32 && std::abs(places.get()[31] - (31 + 4097 * 4097)) < 1e-6);

  OnGpu<int> objects(1);
  use_objects<<<1, 1>>>(objects.data);
  CHECK(objects.get()[0] == 17);

  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {in.data, cudaCreateChannelDesc<float>(), 64};
  cudaTextureDesc how = {};
  cudaTextureObject_t texture = 0;
  CHECK(cudaCreateTextureObject(&texture, &resource, &how, nullptr) == cudaSuccess);
  read_texture<<<1, 1>>>(texture, out.data);
  CHECK(out.get()[0] == numbers[2]);

  OnGpu<unsigned> blocks(1);
  cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
  pairs.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t launch = {4, 1, 0, nullptr, &pairs, 1};
  CHECK(cudaLaunchKernelEx(&launch, in_clusters, blocks.data) == cudaSuccess);
  CHECK(blocks.get()[0] == 2);

  // The runtime calls this on a thread of its own.
  int calls = 0;
  cudaLaunchHostFunc(nullptr, [](void *count) { ++*(int *)count; }, &calls);
  CHECK(cudaDeviceSynchronize() == cudaSuccess && calls == 1);
}

// Returns the number of failed checks, or -1 without a GPU. It leaves the GPU's context unusable.
extern "C" int everyday_failures() {
  if (cudaFree(nullptr) != cudaSuccess) return -1;
  check_language();
  check_algorithms();
  check_groups();
  check_halves();
  speak<<<1, 1>>>(7);
  insist<<<1, 1>>>(1);
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  insist<<<1, 1>>>(2);
  CHECK(cudaDeviceSynchronize() == cudaErrorAssert);
  std::fflush(stdout);
  return failures;
}
