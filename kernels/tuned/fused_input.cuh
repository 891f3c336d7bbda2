// The input of the fused convolutions: 16 channels of a run, scaled, transformed and split.
//
// 128 threads are its porters. Each carries two loads, and a load is one tile's 6 rows in a quad of
// 4 channels. Neighbouring lanes take what is adjacent in global memory. So with the channels last
// a porter has one quad of two tiles, and otherwise two quads of one tile.
#pragma once
#include "common/predicated.cuh"
#include "tuned/fused_runs.cuh"

constexpr int PORTERS = 128;
constexpr int LOADS = 2;
constexpr int QUADS = CHUNK / 4;
constexpr int INPUTS = RUN + 2;  // of a run
static_assert(INPUTS * QUADS <= PORTERS * LOADS, "RUN is more than the porters can carry");

// V for one chunk of a run, in shared memory.
struct alignas(128) TransformedRun {
  static constexpr int PLACES = 8 * PIECES + 2;  // the 2 also spread the planes over the banks
  PlaneRow rows[IN_SIDE][PLANES][2][PLACES];     // by position, plane, part and place

  // Places past the run's end reach only outputs that are thrown away. They are read all the same,
  // and a checker would rightly complain if nothing had written them.
  __device__ void clear_spare_places(unsigned porter) {
    if (porter >= IN_SIDE * PLANES * 2) return;
    PlaneRow* places = rows[porter / 4][porter / 2 % 2][porter % 2];
    for (int place = INPUTS; place < PLACES; ++place) places[place] = {};
  }
};

// A run's scale, from the largest value that each warp of porters has.
__device__ __forceinline__ Scale scale_for_run(float4 largest) {
  // The transform can grow a value 5.3 times. Any scale leaves room for 2, and 4 covers the rest.
  constexpr float GAIN = 4;
  return scale_for(GAIN * largest_of(largest));
}

// What a porter carries of one chunk.
struct Cargo {
  float values[LOADS][IN_SIDE][4] = {};
  float4 channel_scales[LOADS];
};

// For each chunk: load(), measure(), a barrier among the porters, and store().
class Porter {
 public:
  __device__ explicit Porter(unsigned thread) : thread(thread) {}

  // Works out where this thread's tiles of a run are, once for all its chunks.
  __device__ __forceinline__ void locate(Run run, const Layer& layer) {
    const Strides strides = layer.input();
    inside = 0;
#pragma unroll
    for (int load = 0; load < LOADS; ++load) {
      const Tile tile = run.input_tile(place(load), layer);
      tops[load] = run.image * strides.image + 4 * quad(load) * strides.channel +
                   (tile.row * layer.width + tile.column) * strides.pixel;
      if (place(load) >= INPUTS || unsigned(tile.column) >= layer.width) continue;
#pragma unroll
      for (int down = 0; down < IN_SIDE; ++down) {
        inside |= (unsigned(tile.row + down) < layer.height) << (load * IN_SIDE + down);
      }
    }
  }

  // Outside the image, and past its last channel, lie zeros.
  __device__ __forceinline__ Cargo load(const float* __restrict__ x, int chunk,
                                        const Layer& layer) const {
    constexpr int FLOATS = WIDE ? 4 : 1;
    const Strides strides = layer.input();
    Cargo cargo;
#pragma unroll
    for (int row = 0; row < LOADS * IN_SIDE; ++row) {
      const int load = row / IN_SIDE, down = row % IN_SIDE;
      const float* from =
          x + chunk * CHUNK * strides.channel + tops[load] + down * layer.width * strides.pixel;
#pragma unroll
      for (int i = 0; i < 4; i += FLOATS) {
        const bool exists =
            layer.channels % CHUNK == 0 || chunk * CHUNK + 4 * quad(load) + i < layer.channels;
        load_if<FLOATS>(inside & 1 << row && exists, &cargo.values[load][down][i],
                        from + i * strides.channel);
      }
    }
    return cargo;
  }

  // Takes the channels' scales from the filters' pass, and finds the warp's largest scaled value.
  __device__ __forceinline__ void measure(Cargo& cargo, const FusedChunk& chunk,
                                          float4& of_warps) const {
    float largest = 0.0f;
#pragma unroll
    for (int load = 0; load < LOADS; ++load) {
      cargo.channel_scales[load] = chunk.scales.of_channels[quad(load)];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        float of_channel = 0.0f;
#pragma unroll
        for (const float (&row)[4] : cargo.values[load]) {
          of_channel = fmaxf(of_channel, fabsf(row[i]));
        }
        largest = fmaxf(largest, of_channel * (&cargo.channel_scales[load].x)[i]);
      }
    }
    (&of_warps.x)[thread / 32] = largest_in_warp(largest);
  }

  __device__ __forceinline__ void store(const Cargo& cargo, Scale scale, TransformedRun& v) const {
    Quad parts[LOADS];
#pragma unroll
    for (int load = 0; load < LOADS; ++load) {
      if (place(load) >= INPUTS) return;
      parts[load] = transform(cargo.values[load], cargo.channel_scales[load], scale);
#pragma unroll
      for (int j = 0; j < IN_SIDE * 2; ++j) {
        PlaneRow& row = v.rows[j / 2][quad(load) / 2][j % 2][place(load)];
        const uint2 first = parts[0].halves[j / 2][j % 2], mine = parts[load].halves[j / 2][j % 2];
        if (CHANNELS_LAST) {
          reinterpret_cast<uint2*>(&row)[quad(load) % 2] = mine;
        } else if (load == 1) {  // a whole row at once, or the lanes would conflict in the banks
          reinterpret_cast<uint4&>(row) = {first.x, first.y, mine.x, mine.y};
        }
      }
    }
  }

 private:
  struct Quad {
    uint2 halves[IN_SIDE][2];  // by position and part: four channels in fp16, half a PlaneRow
  };

  __device__ __forceinline__ static Quad transform(const float (&values)[IN_SIDE][4],
                                                   float4 channel_scales, Scale scale) {
    float v[4][IN_SIDE];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float factor = (&channel_scales.x)[i] * scale.apply;
      float d[IN_SIDE];
#pragma unroll
      for (int down = 0; down < IN_SIDE; ++down) d[down] = values[down][i] * factor;
      InputTransform::apply(d, v[i]);
    }
    Quad quad;
#pragma unroll
    for (int position = 0; position < IN_SIDE; ++position) {
      const SplitPair front = split_scaled(v[0][position], v[1][position]);
      const SplitPair back = split_scaled(v[2][position], v[3][position]);
      quad.halves[position][HIGH] = {front.high, back.high};
      quad.halves[position][LOW] = {front.low, back.low};
    }
    return quad;
  }

  __device__ unsigned place(int load) const {
    return CHANNELS_LAST ? 32 * load + thread / QUADS : thread % 64;
  }
  __device__ unsigned quad(int load) const {
    return CHANNELS_LAST ? thread % QUADS : thread / 64 * 2 + load;
  }

  const unsigned thread;
  int tops[LOADS];  // each load's offset in x
  unsigned inside;  // a bit for each row of each load: whether it is in the image
};
