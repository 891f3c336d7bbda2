// c = a @ b, with one thread for each element of c.
//
//   c[row, col] = (a[row, :] * b[:, col]).sum()
//
// a: (M, K)   b: (K, N)   c: (M, N)   block: (16, 16)   grid: (N / 16, M / 16), rounded up

extern "C" __global__ void naive(const int* a, const int* b, int* c, int M, int N, int K) {
  // x counts the columns, so that neighbouring lanes take neighbouring addresses.
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  const bool inside = row < M && col < N;
  if (!inside) return;

  unsigned sum = 0;
  for (int k = 0; k < K; ++k) {
    const int in_a = row * K + k;  // a row of a is K long
    const int in_b = k * N + col;  // and a row of b is N long
    sum += unsigned(a[in_a]) * unsigned(b[in_b]);
  }
  const int in_c = row * N + col;
  c[in_c] = sum;
}
