// Transform each tile and each filter only once, by giving each of Winograd's steps its own launch.
//
// What is left in the middle is 16 matrix products, m[e] = u[e]ᵀ v[e]. The price is that v and m,
// each four times the size of the planes that it stands for, travel through global memory.
//
// x: input   w: filters   y: output   (tensors.cuh)
// u: (16, channels, filters)   v: (16, channels, tiles)   m: (16, filters, tiles)
#include "tile_io.cuh"

constexpr int SIDE = 16;

// Thread i transforms one filter and one tile, each in one channel, as far as there are any.
// block: any 1-D size   threads: channels × the larger of filters and tiles
extern "C" __global__ void transform(const float* x, const float* w, float* u, float* v, int images,
                                     int channels, int height, int width, int filters) {
  const Shape shape = {images, channels, height, width, filters};
  const unsigned tiles = count_tiles(shape), i = blockIdx.x * blockDim.x + threadIdx.x;
  const size_t u_size = channels * filters, v_size = channels * tiles;  // of one element's matrix

  float g[9], d[16], elements[ELEMENTS];
  if (i < u_size) {
    load_filter(w, shape, i % filters, i / filters, g);
    transform_filter(g, elements);
#pragma unroll
    for (int e = 0; e < ELEMENTS; ++e) u[e * u_size + i] = elements[e];
  }
  if (i < v_size) {
    load_tile(x, shape, tile_at(i % tiles, shape), i / tiles, d);
    transform_input(d, elements);
#pragma unroll
    for (int e = 0; e < ELEMENTS; ++e) v[e * v_size + i] = elements[e];
  }
}

// The product of matmul/2_tiled.cu, once for each element.
// block: (SIDE, SIDE)   grid: (blocks of tiles × blocks of filters, 16)
extern "C" __global__ void multiply(const float* u, const float* v, float* m, int channels,
                                    int filters, int tiles) {
  __shared__ float u_stage[SIDE][SIDE];  // [channel][filter]
  __shared__ float v_stage[SIDE][SIDE];  // [channel][tile]

  const int tx = threadIdx.x, ty = threadIdx.y, filter_blocks = (filters + SIDE - 1) / SIDE;
  const int first_filter = blockIdx.x % filter_blocks * SIDE;
  const unsigned t = blockIdx.x / filter_blocks * SIDE + tx;
  const size_t e = blockIdx.y;
  u += e * channels * filters, v += e * channels * tiles, m += e * filters * tiles;

  float sum = 0;
  for (int first = 0; first < channels; first += SIDE) {
    const int c = first + ty, k = first_filter + tx;
    u_stage[ty][tx] = c < channels && k < filters ? u[c * filters + k] : 0;
    v_stage[ty][tx] = c < channels && t < tiles ? v[c * tiles + t] : 0;
    __syncthreads();  // the stage is whole before any thread reads what another brought

#pragma unroll
    for (int i = 0; i < SIDE; ++i) sum += u_stage[i][ty] * v_stage[i][tx];
    __syncthreads();  // all have read the stage before the next step overwrites it
  }
  const int k = first_filter + ty;
  if (k < filters && t < tiles) m[k * tiles + t] = sum;
}

// Thread i collects the 16 elements of one filter and tile, and makes their four outputs.
// block: any 1-D size   threads: filters × tiles
extern "C" __global__ void untransform(const float* m, float* y, int images, int channels,
                                       int height, int width, int filters) {
  const Shape shape = {images, channels, height, width, filters};
  const unsigned tiles = count_tiles(shape), i = blockIdx.x * blockDim.x + threadIdx.x;
  const size_t m_size = filters * tiles;
  if (i >= m_size) return;

  float elements[ELEMENTS], pixels[4];
#pragma unroll
  for (int e = 0; e < ELEMENTS; ++e) elements[e] = m[e * m_size + i];
  transform_output(elements, pixels);
  store_tile(y, shape, tile_at(i % tiles, shape), i / tiles, pixels);
}
