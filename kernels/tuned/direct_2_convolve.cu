// The direct convolution on tensor cores (sm_90a), in one pass over the images.
//
// Winograd saves products but writes and reads 4.5 times the images' size, which is a bad trade
// while the images are large and the channels few. Here a warpgroup holds 64 filters by one run of
// pixels (direct_runs.cuh). A step takes 16 channels: 9 taps times 3 products, each one wgmma whose
// second operand is the same input in shared memory, read from another start.
//
// A block has two warpgroups, on two runs and the same filters, and they take turns at the tensor
// cores. While one multiplies, the other adds up its last step and splits the input of its next.
//
// x, y: images in FORMAT   grid: at most one block per SM   block: THREADS   shared: a Shared
#include "common/overlap.cuh"
#include "tuned/direct_input.cuh"
#include "tuned/direct_output.cuh"

constexpr int GROUPS = 2;
constexpr int THREADS = GROUPS * WARPGROUP;
constexpr int STAGES = 3;
constexpr int TURN_BARRIER = 1, INPUT_BARRIER = TURN_BARRIER + GROUPS;  // plus the group's number

struct Shared {
  FilterChunk filters[STAGES];
  InputBuffers inputs[GROUPS];
  TransposeBuffer outputs[THREADS / 32];
  Barrier filled[STAGES];
};
static_assert(sizeof(Shared) <= 227 * 1024, "RUN and STRIP make HALO too long for shared memory");

// What a block does in its step number `step`. Its jobs, a pair of runs by a block of filters each,
// lie gridDim.x apart, so that blocks which read the same input do so at the same time.
struct Step {
  unsigned chunk, filter_block, first_run;

  __device__ explicit Step(unsigned step) : chunk(step % CHUNKS) {
    const unsigned job = blockIdx.x + step / CHUNKS * gridDim.x;
    filter_block = job % FILTER_BLOCKS;
    first_run = job / FILTER_BLOCKS * GROUPS;
  }
};

__device__ __forceinline__ void fetch_filters(Shared& shared, const FilterChunk* filters,
                                              unsigned step) {
  const Step next(step);
  Barrier& filled = shared.filled[step % STAGES];
  filled.arrive_and_expect(sizeof(FilterChunk));
  copy_bulk(&shared.filters[step % STAGES], filters + next.filter_block * CHUNKS + next.chunk,
            sizeof(FilterChunk), filled);
}

__device__ __forceinline__ void multiply_chunk(Product<RUN>& product, const FilterChunk& filters,
                                               const InputBuffers& input) {
  const auto a = Descriptor::planar(filters.rows, sizeof(filters.rows[0][0][0]));
  const auto b = Descriptor::planar(input.rows, sizeof(input.rows[0][0]));
#pragma unroll
  for (int i = 0; i < PRODUCTS * TAPS; ++i) {
    const int tap = i % TAPS, start = tap / 3 * PITCH + tap % 3;
    product.multiply(a + (2 * tap + part_of_a(i / TAPS)) * sizeof(filters.rows[0][0]),
                     b + (part_of_b(i / TAPS) * sizeof(input.rows[0]) + start * sizeof(PlaneRow)),
                     i == 0);
  }
  product.commit();
}

// Adds a step's product to the float32 sums, or starts them. `undo` is for the lane's two rows.
__device__ __forceinline__ void add_step(float (&sums)[RUN / 2], Product<RUN>& product, float2 undo,
                                         bool starts) {
  float shares[RUN / 2];
  product.finish(shares);
  if (starts) {
#pragma unroll
    for (int i = 0; i < RUN / 2; ++i) sums[i] = shares[i] * (i / 2 % 2 ? undo.y : undo.x);
  } else {
#pragma unroll
    for (int i = 0; i < RUN / 2; ++i) sums[i] += shares[i] * (i / 2 % 2 ? undo.y : undo.x);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    direct_convolve(const float* __restrict__ x, const FilterChunk* filters, float* __restrict__ y,
                    int images) {
  extern __shared__ Shared memory[];
  Shared& shared = *memory;
  // The shuffle shows the compiler that all lanes agree, so descriptors stay in uniform registers.
  const unsigned warp = __shfl_sync(ALL_LANES, threadIdx.x / 32, 0), lane = threadIdx.x % 32;
  const unsigned group = warp / 4, first_row = warp % 4 * WARP_FILTERS;
  const unsigned runs = images * STRIPS * RUNS_PER_STRIP;
  const unsigned jobs = ceil_div(runs, GROUPS) * FILTER_BLOCKS;
  const unsigned steps = ceil_div(jobs - blockIdx.x, gridDim.x) * CHUNKS;
  const bool fetches_filters = threadIdx.x == WARPGROUP;
  const Input input(shared.inputs[group], threadIdx.x % WARPGROUP);
  Product<RUN> product;
  float sums[RUN / 2];

  const auto run_in = [&](unsigned step) {  // a group with no run of its own repeats the last
    return Run(min(Step(step).first_run + group, runs - 1));
  };
  const auto store_job = [&](Step job) {
    if (job.first_run + group >= runs) return;
    store_run(y, sums, Run(job.first_run + group), job.filter_block * BLOCK_FILTERS + first_row,
              lane, shared.outputs[warp]);
  };

  input.locate(run_in(0));
  sync_at<WARPGROUP>(INPUT_BARRIER + group);  // the pixels are known before anyone fetches them
  input.fetch(x, run_in(0).image, 0);
  if (fetches_filters) {
    for (Barrier& filled : shared.filled) filled.init(1);
    fence_shared();
  }
  __syncthreads();  // the barriers are ready before anyone waits at one
  if (group == 1) signal_at<THREADS>(TURN_BARRIER);
  if (fetches_filters) {
    wait_for_previous_kernel();
    for (int step = 0; step < min(STAGES - 1, steps); ++step) fetch_filters(shared, filters, step);
  }

  unsigned step = 0;
#pragma unroll 1
  do {
    const unsigned next = step + 1;
    if (next % CHUNKS == 0) input.locate(run_in(next));
    const FilterChunk& chunk = shared.filters[step % STAGES];
    shared.filled[step % STAGES].wait(step / STAGES);
    float4 values[PASSES];
    const Scale scale = input.take(values, chunk.scales, INPUT_BARRIER + group);
    input.store(values, scale);
    if (next < steps) input.fetch(x, run_in(next).image, next % CHUNKS);

    sync_at<THREADS>(TURN_BARRIER + group);  // our input is whole, and the other group has issued
    multiply_chunk(product, chunk, shared.inputs[group]);
    if (group == 0 || next < steps) signal_at<THREADS>(TURN_BARRIER + 1 - group);

    // By the second group's turn, both are done with the step before, so its stage is free.
    if (fetches_filters && step + STAGES - 1 < steps) {
      fetch_filters(shared, filters, step + STAGES - 1);
    }
    // A job's sums go out while the tensor cores work through the first step of the next.
    const bool starts_job = step % CHUNKS == 0;
    if (starts_job && step > 0) store_job(Step(step - 1));

    const float* undo = chunk.scales.of_filters + first_row + lane / 4;
    add_step(sums, product, {scale.undo * undo[0], scale.undo * undo[8]}, starts_job);
  } while (++step < steps);
  store_job(Step(steps - 1));
}
