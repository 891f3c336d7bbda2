// Fused Winograd on tensor cores (sm_75 and later): it reads x, and writes nothing but y.
//
// F(4, 3) down the columns turns 12 products into 6. Across, the filter's three columns stay as
// they are (fused_runs.cuh). A block takes one run of tiles by 64 filters, and goes through the
// channels 16 at a time. As porters, its threads transform the input into shared memory. As
// calculators, each warp multiplies that by its own 16 filters, two positions at a time, and adds
// the products straight into the 4 rows of its output. So a thread never holds all 6 positions.
//
// x, y: images in FORMAT   chunks: from fused_1_filters.cu   block: PORTERS
// grid: runs · filter blocks   defines: FORMAT, and WIDE and RUN of fused_runs.cuh
#include "common/mma.cuh"
#include "tuned/fused_input.cuh"
#include "tuned/fused_output.cuh"

// The positions in the order of their turns: NEAR and -NEAR, FAR and -FAR, then 0 and infinity.
// After the last turn comes the last again, so that there is always a next one to load.
__device__ __forceinline__ int position_in(int turn) {
  return turn < 4 ? turn + 1 : turn == 4 ? 0 : 5;
}

// A lane's part of 16 filters by 16 channels, for each column of the filters.
struct Fragments {
  unsigned words[ACROSS][2][4];  // by column and part
  int row, word;                 // where the first lies in a plane

  __device__ __forceinline__ void load(const PositionFilters& filters, int column) {
#pragma unroll
    for (int i = 0; i < 2 * 4; ++i) {
      const int part = i / 4, plane = i / 2 % 2, down = i % 2;
      words[column][part][i % 4] = filters.columns[column][part][plane][row + 8 * down].pairs[word];
    }
  }
};

// m += u v at one position: three columns of the filters, times three products of fp16 parts.
// It leaves the filters of position `next` in u.
__device__ __forceinline__ void multiply_position(Corners& m, Fragments& u, const TransformedRun& v,
                                                  int position, const PositionFilters& next) {
  const int lane = threadIdx.x % 32;
  // Each lane names one place for ldmatrix, and each eighth lane begins another plane or part.
  const PlaneRow* places = v.rows[position][lane / 8 % 2][lane / 16] + lane % 8;
#pragma unroll
  for (int column = 0; column < ACROSS; ++column) {
    unsigned pieces[PIECES][4];  // both planes of the high part, and then of the low part
#pragma unroll
    for (int piece = 0; piece < PIECES; ++piece) {
      load_matrices(pieces[piece], places + 8 * piece + column);
    }
#pragma unroll
    for (int i = 0; i < PRODUCTS * PIECES; ++i) {
      const int product = i / PIECES, piece = i % PIECES;
      const unsigned* b = pieces[piece] + 2 * part_of_b(product);
      mma_fp16(m[piece], u.words[column][part_of_a(product)], b[0], b[1]);
    }
    u.load(next, column);  // asked for now, it is there in time for the next position
  }
}

// y += A^T m for a pair of positions, in ordinary float32. `undo` is for the lane's two filters.
__device__ __forceinline__ void add_pair(Corners (&y)[OUT_SIDE], const Corners& first,
                                         const Corners& second, int pair, float2 undo) {
  const auto for_each = [&](auto add) {
#pragma unroll
    for (int j = 0; j < PIECES * 4; ++j) add(j / 4, j % 4, j % 4 < 2 ? undo.x : undo.y);
  };
  if (pair == 2) {  // 0 and infinity, which reach one row each
    for_each([&](int piece, int i, float factor) {
      y[0][piece][i] += factor * first[piece][i];
      y[3][piece][i] += factor * second[piece][i];
    });
  } else {
    const float point = pair == 0 ? NEAR : FAR;
    for_each([&](int piece, int i, float factor) {
      const float even = first[piece][i] + second[piece][i];
      const float odd = first[piece][i] - second[piece][i];
      y[0][piece][i] += factor * even;
      y[1][piece][i] += factor * point * odd;
      y[2][piece][i] += factor * point * point * even;
      y[3][piece][i] += factor * point * point * point * odd;
    });
  }
}

extern "C" __global__ void __launch_bounds__(PORTERS, 2)
    fused_mma(const float* __restrict__ x, const FusedChunk* __restrict__ chunks,
              float* __restrict__ y, int images, int channels, int height, int width, int filters) {
  __shared__ TransformedRun v;
  __shared__ float4 largest;  // one for each warp
  __shared__ TransposeBuffer buffers[PORTERS / 32];

  const Layer layer = {images, channels, height, width, filters};
  const Run run(blockIdx.x / layer.filter_blocks(), layer);
  const int filter_block = blockIdx.x % layer.filter_blocks();
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  Porter porter(threadIdx.x);
  porter.locate(run, layer);
  v.clear_spare_places(threadIdx.x);

  Fragments u = {{}, warp * WARP_FILTERS + lane / 4, lane % 4};
  Corners sums[OUT_SIDE] = {};
  for (int step = 0; step < layer.chunks(); ++step) {
    const FusedChunk& chunk = chunks[filter_block * layer.chunks() + step];
    Cargo cargo = porter.load(x, step, layer);
    porter.measure(cargo, chunk, largest);
    // The first filters are on their way while the input is transformed.
#pragma unroll
    for (int column = 0; column < ACROSS; ++column) u.load(chunk.positions[position_in(0)], column);
    __syncthreads();  // every warp has measured, and none still multiplies the last step's v

    const Scale scale = scale_for_run(largest);
    const float* of_filters = chunk.scales.of_filters + u.row;  // a lane has rows r and r + 8
    const float2 undo = {scale.undo * of_filters[0], scale.undo * of_filters[8]};
    porter.store(cargo, scale, v);
    __syncthreads();  // v is whole before any warp multiplies it

    // Unrolled, this loop is slower: short of registers, the compiler puts its loads off.
#pragma unroll 1
    for (int turn = 0; turn < IN_SIDE; turn += 2) {
      Corners first = {}, second = {};
      multiply_position(first, u, v, position_in(turn), chunk.positions[position_in(turn + 1)]);
      multiply_position(second, u, v, position_in(turn + 1),
                        chunk.positions[position_in(turn + 2)]);
      add_pair(sums, first, second, turn / 2, undo);
    }
  }
  const Output output(y, layer, run, filter_block * BLOCK_FILTERS + warp * WARP_FILTERS, lane);
  output.store<OUT_SIDE>(sums, 0, buffers[warp]);
}
