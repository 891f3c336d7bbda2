// The second pass: m[e] = u[e].T @ v[e], for each of the 16 elements.
//
// u: (16, channels, filters)   v: (16, channels, tiles)   m: (16, filters, tiles)
// block: (SIDE, SIDE)   grid: (blocks of tiles × blocks of filters, 16), each rounded up
constexpr int SIDE = 16;

extern "C" __global__ void multiply(const float* u, const float* v, float* m, int channels,
                                    int filters, int tiles) {
  __shared__ float u_stage[SIDE][SIDE], v_stage[SIDE][SIDE];
  const int tx = threadIdx.x, ty = threadIdx.y, e = blockIdx.y;
  const int filter_blocks = (filters + SIDE - 1) / SIDE;
  const int first_filter = blockIdx.x % filter_blocks * SIDE;
  const int t = blockIdx.x / filter_blocks * SIDE + tx;

  float sum = 0;
  for (int first = 0; first < channels; first += SIDE) {
    const int c = first + ty, k = first_filter + tx;
    u_stage[ty][tx] = c < channels && k < filters ? u[(e * channels + c) * filters + k] : 0;
    v_stage[ty][tx] = c < channels && t < tiles ? v[(e * channels + c) * tiles + t] : 0;
    __syncthreads();  // the stage is whole
    for (int i = 0; i < SIDE; ++i) sum += u_stage[i][ty] * v_stage[i][tx];
    __syncthreads();  // all have read it
  }
  const int k = first_filter + ty;
  if (k < filters && t < tiles) m[(e * filters + k) * tiles + t] = sum;
}
