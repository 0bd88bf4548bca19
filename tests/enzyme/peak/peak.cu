#include <stdio.h>

extern __device__ int enzyme_dup, enzyme_const;
template <class... Arguments> __device__ void __enzyme_autodiff(void *, Arguments...);

__device__ void raise_to(float *target, float value) {
  int seen = __float_as_int(*target), expected;
  do {
    expected = seen;
    seen = atomicCAS((int *)target, expected, __float_as_int(fmaxf(value, __int_as_float(expected))));
  } while (seen != expected);
}

// *y = the largest of w sin(x[i]). Every thread reads w.
__device__ void peak(const float *w, const float *x, float *y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) raise_to(y, *w * sinf(x[i]));
}

struct Numbers { float w, x[1000], y; };

__global__ void forward(Numbers *n) { peak(&n->w, n->x, &n->y, 1000); }

__global__ void gradient(Numbers *n, Numbers *d) {
  __enzyme_autodiff((void *)peak, enzyme_dup, &n->w, &d->w, enzyme_dup, n->x, d->x, enzyme_dup,
                    &n->y, &d->y, enzyme_const, 1000);
}

int main() {
  Numbers values = {.w = 2, .y = -INFINITY}, derivatives = {.y = 1}, *n, *d;
  for (int i = 0; i < 1000; i++) values.x[i] = (i + 1) / 1000.0f;
  if (cudaMalloc(&n, sizeof *n) || cudaMalloc(&d, sizeof *d)) return puts("no GPU"), 77;
  cudaMemcpy(n, &values, sizeof *n, cudaMemcpyHostToDevice);
  cudaMemcpy(d, &derivatives, sizeof *d, cudaMemcpyHostToDevice);
  forward<<<4, 256>>>(n); // Leaves the finished maximum in n->y.
  gradient<<<4, 256>>>(n, d);
  if (cudaMemcpy(&derivatives, d, sizeof *d, cudaMemcpyDeviceToHost)) return 1;
  printf("dw = %.4f, dx[999] = %.4f\n", derivatives.w, derivatives.x[999]);
}
