// One warpgroup's input: 16 channels of a run, from global float32 to fp16 parts in shared memory.
//
// fetch() starts copies and returns. A step later, take() finds them arrived, and store() splits
// them. A thread takes only what it fetched itself: four channels of each of its PASSES pixels.
#pragma once
#include "tuned/direct_runs.cuh"
#include "tuned/hopper.cuh"

constexpr int QUADS = CHUNK / 4;
constexpr int PASS_PIXELS = WARPGROUP / QUADS;
constexpr int PASSES = ceil_div(HALO, PASS_PIXELS);
constexpr int PASS_FOURS = ceil_div(PASSES, 4);
// Four spare rows put the two planes in different halves of the banks.
constexpr int PLANE_ROWS = PASSES * PASS_PIXELS + 4;

struct alignas(128) InputBuffers {
  PlaneRow rows[2][PLANES][PLANE_ROWS];  // by part, plane and place
  float fetched[PASSES][4 * WARPGROUP];
  int4 pixels[PASS_FOURS][PASS_PIXELS];  // of the run being fetched, four passes together
  float4 largest;                        // one for each warp
};

class Input {
 public:
  // Neighbouring lanes take what is adjacent in global memory: channels or pixels.
  __device__ Input(InputBuffers& buffers, int thread)
      : buffers(buffers),
        thread(thread),
        quad(CHANNELS_LAST ? thread % QUADS : thread / PASS_PIXELS),
        first_index(CHANNELS_LAST ? thread / QUADS : thread % PASS_PIXELS) {}

  // Works out a run's pixels once, for all its chunks. A barrier must come before the next fetch().
  __device__ __forceinline__ void locate(Run run) const {
    const unsigned lane = thread % PASS_PIXELS, warp = thread / PASS_PIXELS;
#pragma unroll
    for (int four = 0; four < PASS_FOURS; ++four) {
      (&buffers.pixels[four][lane].x)[warp] = run.input_pixel(four * WARPGROUP + thread);
    }
  }

  __device__ __forceinline__ void fetch(const float* x, int image, int chunk) const {
    const int channel = chunk * CHUNK + 4 * quad;
    const float* first =
        x + static_cast<long long>(image) * (CHANNELS * HEIGHT * WIDTH) + channel * CHANNEL_STRIDE;
    int4 pixels[PASS_FOURS];
#pragma unroll
    for (int four = 0; four < PASS_FOURS; ++four) pixels[four] = buffers.pixels[four][first_index];
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass) {
      const int pixel = (&pixels[pass / 4].x)[pass % 4];
      const float* from = at_pixel<CHANNELS>(first, pixel);
#pragma unroll
      for (int i = 0; i < 4; i += COPY_FLOATS) {
        const bool inside = pixel != NO_PIXEL && (CHANNELS % CHUNK == 0 || channel + i < CHANNELS);
        copy_async<COPY_FLOATS * sizeof(float)>(fetched(pass, i), from + i * CHANNEL_STRIDE,
                                                inside);
      }
    }
    commit_copies();
  }

  // Moves the fetched values to registers, with their channels' scales, and agrees on a scale for
  // them all at barrier `barrier`.
  __device__ __forceinline__ Scale take(float4 (&values)[PASSES], const ChunkScales& scales,
                                        int barrier) const {
    const float4 factors = scales.of_channels[quad];
    wait_for_copies<0>();
    float largest = 0.0f;
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass) {
      const float4 v = COPY_FLOATS == 4 ? *reinterpret_cast<float4*>(fetched(pass, 0))
                                        : make_float4(*fetched(pass, 0), *fetched(pass, 1),
                                                      *fetched(pass, 2), *fetched(pass, 3));
      values[pass] = {v.x * factors.x, v.y * factors.y, v.z * factors.z, v.w * factors.w};
      largest = fmaxf(largest, largest_of(values[pass]));
    }
    (&buffers.largest.x)[thread / 32] = largest_in_warp(largest);
    sync_at<WARPGROUP>(barrier);  // all four maxima are there, and no wgmma reads the old rows
    return scale_for(largest_of(buffers.largest));
  }

  __device__ __forceinline__ void store(const float4 (&values)[PASSES], Scale scale) const {
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass) {
      const SplitPair front = split(values[pass].x, values[pass].y, scale);
      const SplitPair back = split(values[pass].z, values[pass].w, scale);
      half_row(HIGH, pass) = make_uint2(front.high, back.high);
      half_row(LOW, pass) = make_uint2(front.low, back.low);
    }
    fence_shared();
  }

 private:
  static constexpr int COPY_FLOATS = CHANNELS_LAST && CHANNELS % 4 == 0 ? 4 : 1;

  __device__ float* fetched(int pass, int i) const {
    return &buffers.fetched[pass][i * WARPGROUP + thread * COPY_FLOATS];
  }
  __device__ uint2& half_row(Part part, int pass) const {
    PlaneRow& row = buffers.rows[part][quad / 2][first_index + pass * PASS_PIXELS];
    return reinterpret_cast<uint2*>(&row)[quad % 2];
  }

  InputBuffers& buffers;
  const unsigned thread, quad, first_index;
};
