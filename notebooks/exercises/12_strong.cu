// Of the values above `threshold`, add their number to totals[0] and their sum to totals[1].
//
// values: (n)   totals: (2)   block: 256   grid: any, so there may be fewer threads than values
extern "C" __global__ void strong_edges(const unsigned char* values, int* totals, int n,
                                        int threshold) {
  // Your code.
}
