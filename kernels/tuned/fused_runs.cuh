// How the fused convolutions cut an image into tiles, and the tiles into runs.
//
// Winograd's F(4, 3) works down the columns only. A tile is one column of 4 outputs, and takes 6
// inputs, which the transform turns into 6 "positions". A row of tiles is a band. Write the bands
// one after another, with one tile of zeros before each:
//
//     place    0 1 2 3 4 5 6 7 8
//     input    . a b c . d e f .      The output at place q needs the inputs at q, q + 1 and q + 2,
//     output   A B C - D E F          for every q. One output in each band is thrown away.
//
// So a run of outputs needs a run of inputs that is 2 longer. It is transformed once, and each of a
// filter's three columns reads it from another start.
#pragma once
#include "tuned/fused_filters.cuh"

#ifndef RUN
#define RUN 56  // outputs
#endif
#ifndef WIDE
#define WIDE false  // true only in NHWC, where channels and filters both come in whole quads
#endif
constexpr int PIECES = ceil_div(RUN, 8);  // a tensor core takes places 8 at a time
constexpr bool CHANNELS_LAST = DATA_FORMAT == Format::NHWC;

struct Layer {
  int images, channels, height, width, filters;

  __device__ constexpr int pitch() const { return width + 1; }
  __device__ constexpr int runs_per_image() const {
    return ceil_div(ceil_div(height, OUT_SIDE) * pitch() - 1, RUN);
  }
  __device__ constexpr int chunks() const { return ceil_div(channels, CHUNK); }
  __device__ constexpr int filter_blocks() const { return ceil_div(filters, BLOCK_FILTERS); }
  __device__ Strides input() const { return image_strides(images, channels, height * width); }
  __device__ Strides output() const { return image_strides(images, filters, height * width); }
};

// A tile's top pixel. It may lie in the padding, at row or column -1.
struct Tile {
  int row, column;
};

// Runs are numbered in memory order, so that neighbours share what they read in the L2 cache.
struct Run {
  unsigned image, first_place;

  __device__ Run(unsigned number, const Layer& layer) {
    const bool by_image = DATA_FORMAT == Format::CHWN;
    image = by_image ? number % layer.images : number / layer.runs_per_image();
    first_place = (by_image ? number / layer.images : number % layer.runs_per_image()) * RUN;
  }

  __device__ Tile output_tile(unsigned index, const Layer& layer) const {
    const unsigned place = first_place + index, pitch = layer.pitch();
    return {int(place / pitch * OUT_SIDE), int(place % pitch)};
  }
  __device__ Tile input_tile(unsigned index, const Layer& layer) const {
    const Tile output = output_tile(index, layer);
    return {output.row - 1, output.column - 1};
  }
};
