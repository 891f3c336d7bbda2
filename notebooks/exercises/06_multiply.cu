// The second pass: m[e] = u[e].T @ v[e], for each of the 16 elements.
//
// u: (16, channels, filters)   v: (16, channels, tiles)   m: (16, filters, tiles)
// block: (SIDE, SIDE)   grid: (blocks of tiles × blocks of filters, 16), each rounded up
constexpr int SIDE = 16;

extern "C" __global__ void multiply(const float* u, const float* v, float* m, int channels,
                                    int filters, int tiles) {
  // Your kernel.
}
