// Cooperative groups within a block of 64 threads.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "corpus.cuh"
namespace cg = cooperative_groups;

template <class Group>
__device__ void report_collectives(Results& out, const Group& group, int x) {
  out << group.thread_rank() << group.size() << cg::reduce(group, x, cg::plus<int>())
      << int(cg::reduce(group, float(x), cg::greater<float>())) << cg::inclusive_scan(group, x)
      << cg::exclusive_scan(group, x) << group.shfl(x, 1) << group.any(x == 4);
}

KERNEL(tiles_of_a_warp) {
  BEGIN;
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  report_collectives(out, warp, small(id));
  report_collectives(out, cg::tiled_partition<8>(warp), small(id));
}

KERNEL(tiles_of_two_warps) {
  BEGIN;
  report_collectives(out, cg::tiled_partition<64>(cg::this_thread_block()), small(id));
}

KERNEL(groups_made_while_running) {
  BEGIN;
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  report_collectives(out, cg::labeled_partition(warp, threadIdx.x % 3), small(id));
  report_collectives(out, cg::binary_partition(warp, threadIdx.x % 4 == 0), small(id));
}

KERNEL(coalesced_group) {
  BEGIN;
  if (threadIdx.x % 2) report_collectives(out, cg::coalesced_threads(), small(id));
}

KERNEL(groups_and_shared_memory) {
  BEGIN;
  __shared__ alignas(16) long long tile[64];
  const cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, tile, integers + 64 * blockIdx.x, sizeof(tile));
  cg::wait(block);
  const long long mirrored = tile[63 - threadIdx.x];
  block.sync();
  const cg::thread_group four = cg::tiled_partition(block, 4);
  tile[threadIdx.x] = mirrored;
  four.sync();
  out << tile[threadIdx.x ^ 3] << cg::this_grid().thread_rank();
}
