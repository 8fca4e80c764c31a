#pragma once

// The distance transform for rows that pass deep through an object, by divide and conquer.
//
// A pixel's nearest edge is found through one column: it is the least, over all columns, of the
// squared distance along the row to that column plus the squared distance up or down it. The best
// column never moves left as the pixel moves right. So a block solves a row's middle pixel first,
// then the middles of its halves, and so on, and each pixel searches only between the best columns
// of two that are solved. A row of n pixels takes about n log n steps, whatever its objects.

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/math/distance.h"
#include "gpu/kernels/for_each.cuh"

namespace cytomill::gpu {

// Which rows are deep.
struct DeepRows {
  std::uint32_t* flags;  // Whether any row is, and then one for each. They start as zeros.

  [[nodiscard]] __device__ bool has_any() const { return flags[0] != 0; }
  [[nodiscard]] __device__ bool has(int y) const { return flags[1 + y] != 0; }

  __device__ void mark(int y) const {
    if (has(y)) return;
    atomic_raise(flags[0], 1U);
    atomic_raise(flags[1 + y], 1U);
  }
};

// The rows at which each column passes from one object to another, in bands of 32 rows.
struct ColumnChanges {
  static constexpr int kBandRows = 32;

  Rows<std::uint32_t> bits;  // Set where a pixel differs from the one above it.
  // The nearest change above the band, and below it. 0 stands for none.
  Rows<int> above;
  Rows<int> below;

  __device__ void find_bits(const LabelView& objects, Point band) const {
    const int top = band.y * kBandRows;
    const auto label_at = [&](int y) {
      return objects[{band.x, replicate(y, objects.rows.height)}];
    };
    std::uint32_t changes = 0;
    Label last = label_at(top - 1);
#pragma unroll 8
    for (int row = 0; row < kBandRows; ++row) {
      const Label label = label_at(top + row);
      if (label != last) changes |= 1U << row;
      last = label;
    }
    bits[band] = changes;
  }

  // Goes down one column's bands, or up them.
  __device__ void link_bands(int x, bool is_down) const {
    int nearest = 0;
#pragma unroll 8
    for (int i = 0; i < bits.height; ++i) {
      const int band = is_down ? i : bits.height - 1 - i;
      const auto changes = static_cast<int>(__ldg(&bits[band][x]));
      (is_down ? above : below)[band][x] = nearest;
      if (changes != 0) {
        nearest = band * kBandRows + (is_down ? 31 - __clz(changes) : __ffs(changes) - 1);
      }
    }
  }

  // How far a pixel is from another object in its column, or kEndless.
  [[nodiscard]] __device__ int distance_from(Point p) const {
    const Point band{p.x, p.y / kBandRows};
    const int top = band.y * kBandRows;
    const std::uint32_t after = ~1U << p.y % kBandRows;
    const auto earlier = static_cast<int>(bits[band] & ~after);
    const auto later = static_cast<int>(bits[band] & after);
    const int outer_start = above[band];
    const int outer_end = below[band];
    const int start = earlier != 0 ? top + 31 - __clz(earlier) : outer_start;
    const int end = later != 0 ? top + __ffs(later) - 1 : outer_end;
    return min(start > 0 ? p.y - start + 1 : kEndless, end > 0 ? end - p.y : kEndless);
  }
};

// One row's search, for a whole block. It keeps two Cells for each pixel.
template <class Cell>
class RowSearch {
 public:
  static constexpr int kThreads = 256;

  __device__ RowSearch(Cell* memory, int width)
      : columns_(memory), best_(memory + width), width_(width) {}

  __device__ void load(const LabelView& objects, const ColumnChanges& changes, int y) const {
    for (int x = static_cast<int>(threadIdx.x); x < width_; x += kThreads) {
      const auto label_at = [&](int dx) { return objects[{replicate(x + dx, width_), y}]; };
      const Label own = label_at(0);
      const int distance = min(changes.distance_from({x, y}), kFarthest);
      // A mask has no objects that touch, so its background says as much.
      const bool is_end = !objects.is_mask && (label_at(-1) != own || label_at(1) != own);
      columns_[x] = own == 0 ? 0 : 2U * distance + (is_end ? 1 : 0);
    }
    __syncthreads();
  }

  // Solves the pixels that are odd multiples of `spacing`, counting from 1. Those at even multiples
  // must be solved already.
  __device__ void solve(int spacing) const {
    constexpr int kWarps = kThreads / kWarpSize;
    const int count = (width_ / spacing + 1) / 2;
    // Few pixels have long searches, so they are spread over all the warps.
    const int in_warp = min((count + kWarps - 1) / kWarps, kWarpSize);
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    for (int first = static_cast<int>(threadIdx.x / kWarpSize) * in_warp; first < count;
         first += kWarps * in_warp) {
      const bool has_pixel = lane < in_warp && first + lane < count;
      const int x = (2 * (first + lane) + 1) * spacing - 1;
      int low = 0;
      int high = 0;
      if (has_pixel) {
        low = x >= spacing ? best_[x - spacing] : 0;
        high = x + spacing < width_ ? best_[x + spacing] : width_ - 1;
      }
      const int column = best_between(x, low, high);
      if (has_pixel) best_[x] = column;
    }
    __syncthreads();
  }

  // Once every pixel is solved.
  [[nodiscard]] __device__ std::int64_t square_at(int x) const {
    return static_cast<std::int64_t>(square_through(x, best_[x]));
  }

 private:
  using Square = std::conditional_t<sizeof(Cell) == 2, std::uint32_t, std::uint64_t>;
  // It stands for no edge at all, and must be more than the image's diagonal.
  static constexpr int kFarthest = sizeof(Cell) == 2 ? INT16_MAX : kEndless;
  static constexpr int kLongestSearchAlone = 16;

  struct Choice {
    Square square = ~Square{0};
    int column = 0;
  };

  // A column in another object needs no special case, because it lies beyond the end of the pixel's
  // own, which is nearer.
  [[nodiscard]] __device__ Square square_through(int x, int column) const {
    const Square cell = columns_[column];
    const Square across = abs(x - column);
    const Square down = (cell >> 1) * (cell >> 1);
    // Another object lies one pixel past an end.
    return across * across + ((cell & 1U) != 0 ? lesser(down, 2 * across + 1) : down);
  }

  [[nodiscard]] __device__ Choice search(int x, int low, int high, int step) const {
    Choice best;
    for (int column = low; column <= high; column += step) {
      const Square square = square_through(x, column);
      if (square < best.square) best = {square, column};
    }
    return best;
  }

  // For a whole warp, with a pixel in each lane. The leftmost of the pixel's best columns. The warp
  // takes the long searches together, one after another.
  [[nodiscard]] __device__ int best_between(int x, int low, int high) const {
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    const bool is_long = high - low > kLongestSearchAlone;
    int column = is_long || low == high ? low : search(x, low, high, 1).column;
    for (unsigned rest = __ballot_sync(kWholeWarp, is_long ? 1 : 0); rest != 0; rest &= rest - 1) {
      const int owner = __ffs(static_cast<int>(rest)) - 1;
      const auto owners = [&](int value) { return __shfl_sync(kWholeWarp, value, owner); };
      const Choice own = search(owners(x), owners(low) + lane, owners(high), kWarpSize);
      const Square least = least_of_warp(own.square);
      const int leftmost = least_of_warp(own.square == least ? own.column : width_);
      if (lane == owner) column = leftmost;
    }
    return column;
  }

  template <class Number>
  [[nodiscard]] __device__ static Number least_of_warp(Number value) {
#pragma unroll
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      value = lesser(value, __shfl_xor_sync(kWholeWarp, value, distance));
    }
    return value;
  }

  // Twice each pixel's distance within its column, plus 1 if it is at an end of its object's
  // stretch of the row.
  Cell* columns_;
  Cell* best_;  // Each solved pixel's best column.
  int width_;
};

// With 16-bit cells, the search is in shared memory. Otherwise each block has a part of `spare`.
template <class Cell, class Take>
__global__ void __launch_bounds__(RowSearch<Cell>::kThreads)
    search_rows(LabelView objects, DeepRows deep, ColumnChanges changes, Cell* spare, Take take) {
  extern __shared__ std::uint32_t row_memory[];
  if (!deep.has_any()) return;
  const int width = objects.rows.width;
  const RowSearch<Cell> row(sizeof(Cell) == 2 ? reinterpret_cast<Cell*>(row_memory)
                                              : spare + std::size_t{2} * width * blockIdx.x,
                            width);
  for (int y = static_cast<int>(blockIdx.x); y < objects.rows.height; y += gridDim.x) {
    if (!deep.has(y)) continue;
    row.load(objects, changes, y);
    for (int spacing = 1 << (31 - __clz(width)); spacing > 0; spacing /= 2) row.solve(spacing);
    for (int x = static_cast<int>(threadIdx.x); x < width; x += RowSearch<Cell>::kThreads) {
      take(Point{x, y}, lesser(row.square_at(x), squared_diagonal(objects)));
    }
    __syncthreads();
  }
}

// Calls take(point, squared distance) for each pixel of the deep rows.
template <class Take>
void measure_deep_rows(Stream& stream, const LabelView& objects, DeepRows deep, const Take& take) {
  const int width = objects.rows.width;
  const int height = objects.rows.height;
  const int bands = divide_up(height, ColumnChanges::kBandRows);
  const auto stride = static_cast<std::size_t>(width);
  const std::size_t plane = stride * bands;
  const DeviceBuffer memory = stream.allocate(3 * plane * sizeof(int));
  const ColumnChanges changes{{memory.as<std::uint32_t>(), stride, width, bands},
                              {memory.as<int>() + plane, stride, width, bands},
                              {memory.as<int>() + 2 * plane, stride, width, bands}};
  each_point(stream, Grid(width, bands), [=] __device__(Point band) {
    if (deep.has_any()) changes.find_bits(objects, band);
  });
  each_point(stream, Grid(width, 2), [=] __device__(Point at) {
    if (deep.has_any()) changes.link_bands(at.x, at.y == 0);
  });

  // Such a row fits in the 48 KB of shared memory that every GPU gives, and such a diagonal in 15
  // bits.
  constexpr int kWidestInShared = 12'000;
  constexpr int kHighestInShared = 30'000;
  constexpr int kThreads = RowSearch<std::uint16_t>::kThreads;
  if (width <= kWidestInShared && height <= kHighestInShared) {
    launch_with_shared(stream, search_rows<std::uint16_t, Take>, height, kThreads,
                       2 * stride * sizeof(std::uint16_t), objects, deep, changes, nullptr, take);
    return;
  }
  const int blocks = std::min(divide_up(height, 2), 8 * stream.multiprocessors());
  const DeviceBuffer spare = stream.allocate(2 * stride * blocks * sizeof(std::uint32_t));
  launch(stream, search_rows<std::uint32_t, Take>, blocks, kThreads, objects, deep, changes,
         spare.as<std::uint32_t>(), take);
}

}  // namespace cytomill::gpu
