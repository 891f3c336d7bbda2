// c = a @ b, with one thread for each element of c.
//
//   c[row, col] = (a[row, :] * b[:, col]).sum()
//
// a: (M, K)   b: (K, N)   c: (M, N)   block: (16, 16)   grid: (N / 16, M / 16), rounded up

extern "C" __global__ void naive(const int* a, const int* b, int* c, int M, int N, int K) {
  // Your code: the whole kernel.
}
