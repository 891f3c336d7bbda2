// Fused Winograd on Hopper (sm_90a): the algorithm of fused_2_mma.cu, with the work dealt out.
//
// A block stays on its SM, and takes one job after another: a run by 64 filters, 16 channels a
// step. Two warpgroups are crews of porters, and only bring and transform the input. The other two
// only multiply, three positions each (fused_sums.cuh). They take turns at the tensor cores: while
// one's nine wgmmas run, the other adds up its last. The copy engine brings the filters. The
// layer's shape is compiled in.
//
// x, y: images in FORMAT   chunks: from fused_1_filters.cu
// grid: at most one block per SM   block: THREADS   shared: a Shared
#include "common/mma.cuh"
#include "common/overlap.cuh"
#include "tuned/fused_input.cuh"
#include "tuned/fused_sums.cuh"

#ifndef CHANNELS
#define CHANNELS 64
#define FILTERS 64
#define HEIGHT 56
#define WIDTH 56
#endif
constexpr int CHUNKS = ceil_div(CHANNELS, CHUNK);
constexpr int GROUPS = 2;  // of multipliers
constexpr int MULTIPLIERS = GROUPS * WARPGROUP;
constexpr int CREWS = 2;  // of porters
constexpr int THREADS = MULTIPLIERS + CREWS * PORTERS;
constexpr int STAGES = 2;
// Named barriers: the first of each kind.
constexpr int CREW_BARRIER = 1, TURN_BARRIER = CREW_BARRIER + CREWS,
              TRADE_BARRIER = TURN_BARRIER + GROUPS;

// Every thread starts with 128 registers. For each piece, a multiplier holds four corners: its
// three sums and the product.
constexpr int MULTIPLIER_REGISTERS = 168, PORTER_REGISTERS = 2 * 128 - MULTIPLIER_REGISTERS;

struct Stage {
  TransformedRun v;
  float undo[BLOCK_FILTERS];  // by row: what undoes both the filter's scale and the run's
  Barrier filled, emptied;
};

struct Shared {
  PositionFilters filters[GROUPS][TURNS];
  Stage stages[STAGES];
  WarpBuffer buffers[MULTIPLIERS / 32];
  float4 largest[2 * CREWS];  // a crew uses two in turn, and so needs one barrier a step
  Barrier filters_filled[GROUPS][TURNS];
};
static_assert(sizeof(Shared) <= 160 * 1024, "the launch asks for no more");

// A block's steps. Its jobs lie gridDim.x apart.
struct Steps {
  const Layer layer;
  const FusedChunk* chunks;

  __device__ unsigned count() const {
    const int jobs = layer.images * layer.runs_per_image() * layer.filter_blocks();
    return ceil_div(jobs - blockIdx.x, gridDim.x) * CHUNKS;
  }
  __device__ unsigned job(unsigned step) const { return blockIdx.x + step / CHUNKS * gridDim.x; }
  __device__ unsigned filter_block(unsigned step) const {
    return job(step) % layer.filter_blocks();
  }
  __device__ Run run(unsigned step) const { return Run(job(step) / layer.filter_blocks(), layer); }
  __device__ const FusedChunk& chunk(unsigned step) const {
    return chunks[filter_block(step) * CHUNKS + step % CHUNKS];
  }
};

// The crews take the steps in turn, so that one can wait for its loads while the other transforms.
__device__ __forceinline__ void carry(Shared& shared, const float* __restrict__ x,
                                      const Steps& steps, unsigned crew) {
  const unsigned thread = threadIdx.x % PORTERS, count = steps.count();
  Porter porter(thread);
#pragma unroll 1
  for (unsigned step = crew; step < count; step += CREWS) {
    if (step % CHUNKS < CREWS) porter.locate(steps.run(step), steps.layer);  // its first of a job
    Cargo cargo = porter.load(x, step % CHUNKS, steps.layer);
    if (step == crew) wait_for_previous_kernel();  // x is older than that, but the scales are not
    const FusedChunk& chunk = steps.chunk(step);
    const float filter_scale = chunk.scales.of_filters[thread % BLOCK_FILTERS];
    float4& largest = shared.largest[step % (2 * CREWS)];
    porter.measure(cargo, chunk, largest);
    sync_at<PORTERS>(CREW_BARRIER + crew);  // every warp has measured
    const Scale scale = scale_for_run(largest);

    Stage& stage = shared.stages[step % STAGES];
    if (step >= STAGES) {
      stage.emptied.wait(step / STAGES - 1);  // both groups are done with what was here
    } else {
      stage.v.clear_spare_places(thread);
    }
    if (thread < BLOCK_FILTERS) stage.undo[thread] = scale.undo * filter_scale;
    porter.store(cargo, scale, stage.v);
    fence_shared();  // wgmma sees these stores only after a fence
    stage.filled.arrive();
  }
}

// A lane's fragments of the filters' high parts. Two products need them, and shared memory's
// bandwidth is scarce, so they are read once, into registers.
using HighParts = unsigned[ACROSS][4];

__device__ __forceinline__ void multiply_position(Product<8 * PIECES>& product,
                                                  const PositionFilters& filters,
                                                  const HighParts& high, const TransformedRun& run,
                                                  int position) {
  const auto low = Descriptor::planar(filters.columns[0][LOW], sizeof(filters.columns[0][0][0]));
  const auto v = Descriptor::planar(run.rows[position], sizeof(run.rows[0][0]));
#pragma unroll
  for (int i = 0; i < PRODUCTS * ACROSS; ++i) {
    const int column = i % ACROSS;
    const Descriptor b =
        v + (part_of_b(i / ACROSS) * sizeof(run.rows[0][0][0]) + column * sizeof(PlaneRow));
    if (part_of_a(i / ACROSS) == LOW) {
      product.multiply(low + column * sizeof(filters.columns[0]), b, i == 0);
    } else {
      product.multiply(high[column], b);
    }
  }
  product.commit();
}

__device__ __forceinline__ void multiply(Shared& shared, float* y, const Steps& steps,
                                         unsigned warp) {
  const unsigned group = warp / 4, lane = threadIdx.x % 32, count = steps.count();
  Product<8 * PIECES> product;
  Sums sums;

  const auto fetch_filters = [&](unsigned step, int turn) {
    if (threadIdx.x % WARPGROUP > 0 || step >= count) return;
    Barrier& filled = shared.filters_filled[group][turn];
    filled.arrive_and_expect(sizeof(PositionFilters));
    copy_bulk(&shared.filters[group][turn], &steps.chunk(step).positions[position_in(turn, group)],
              sizeof(PositionFilters), filled);
  };
  // A third of the work that ends a job, which leaves that turn's sums free for the next job.
  const auto finish = [&](unsigned step, int turn) {
    if (turn == MINUS) {
      sums.trade(group, lane, shared.buffers[warp], shared.buffers[warp ^ 4],
                 TRADE_BARRIER + warp % 4);
    } else {
      const unsigned first_filter =
          steps.filter_block(step) * BLOCK_FILTERS + warp % 4 * WARP_FILTERS;
      Output(y, steps.layer, steps.run(step), first_filter, lane)
          .store<1>(&sums.values[turn], sums.row_in(turn, group), shared.buffers[warp].transposed);
    }
  };

  if (group == 1) signal_at<MULTIPLIERS>(TURN_BARRIER);  // group 0 has the first turn
  wait_for_previous_kernel();
  fetch_filters(0, MINUS);
  fetch_filters(0, PLUS);
#pragma unroll 1
  for (unsigned step = 0; step < count; ++step) {
    Stage& stage = shared.stages[step % STAGES];
    stage.filled.wait(step / STAGES);
    const float* undo = stage.undo + warp % 4 * WARP_FILTERS + lane / 4;
    const float2 factors = {undo[0], undo[8]};
#pragma unroll
    for (int turn = 0; turn < TURNS; ++turn) {
      shared.filters_filled[group][turn].wait(step);
      const PositionFilters& filters = shared.filters[group][turn];
      HighParts high;
#pragma unroll
      for (int column = 0; column < ACROSS; ++column) {
        load_matrices(
            high[column],
            &filters.columns[column][HIGH][lane / 16][warp % 4 * WARP_FILTERS + lane % 16]);
      }
      // The other group has issued its products, and all our warps are done with our last ones.
      sync_at<MULTIPLIERS>(TURN_BARRIER + group);
      multiply_position(product, filters, high, stage.v, position_in(turn, group));
      if (group == 0 || turn < SINGLE || step + 1 < count) {  // the very last has no taker
        signal_at<MULTIPLIERS>(TURN_BARRIER + 1 - group);
      }
      // The last turn's filters are free, so those for its next use can come.
      fetch_filters(turn == MINUS ? step : step + 1, (turn + TURNS - 1) % TURNS);
      // A job's sums go out while the tensor cores work through the first step of the next.
      if (step % CHUNKS == 0 && step > 0) finish(step - 1, turn);

      float shares[4 * PIECES];
      product.finish(shares);
      sums.add(turn, shares, factors, step % CHUNKS == 0);
    }
    stage.emptied.arrive();
  }
#pragma unroll
  for (int turn = 0; turn < TURNS; ++turn) finish(count - 1, turn);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    fused_wgmma(const float* __restrict__ x, const FusedChunk* chunks, float* __restrict__ y,
                int images) {
  extern __shared__ Shared memory[];
  Shared& shared = *memory;
  if (threadIdx.x < STAGES) {
    shared.stages[threadIdx.x].filled.init(PORTERS);
    shared.stages[threadIdx.x].emptied.init(MULTIPLIERS);
  }
  if (threadIdx.x < GROUPS * TURNS) {
    shared.filters_filled[threadIdx.x / TURNS][threadIdx.x % TURNS].init(1);
  }
  fence_shared();
  __syncthreads();  // the barriers are ready before anyone uses them

  // The shuffle shows the compiler that all lanes agree, so descriptors stay in uniform registers.
  const unsigned warp = __shfl_sync(ALL_LANES, threadIdx.x / 32, 0);
  const Steps steps = {{images, CHANNELS, HEIGHT, WIDTH, FILTERS}, chunks};
  if (warp < MULTIPLIERS / 32) {
    take_registers<MULTIPLIER_REGISTERS>();
    multiply(shared, y, steps, warp);
  } else {
    give_up_registers<PORTER_REGISTERS>();
    carry(shared, x, steps, warp / 4 - GROUPS);
  }
}
