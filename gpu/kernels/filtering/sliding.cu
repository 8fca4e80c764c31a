// Square windows at a cost that does not depend on their size. A thread slides a window down a few
// neighbouring columns, so that a warp reads in step. Rows get their turn by being transposed.

#include <algorithm>
#include <type_traits>

#include "core/math/exact_sum.h"
#include "gpu/kernels/filtering/swath_filters.h"
#include "gpu/kernels/filtering/tiles.cuh"
#include "gpu/shared.h"

namespace cytomill::gpu {
namespace {

// The columns of a matrix of samples, cut into segments. In a transposed colour image, each column
// holds three lines, interleaved.
struct Lines {
  int length;
  int interleaved;
  int radius;
  int segment;
  Border border;

  struct Share {
    int group;
    int line;
    int first;
    int end;
  };

  [[nodiscard]] Grid grid(int columns, int group_size) const {
    return {static_cast<std::size_t>(divide_up(columns, group_size)),
            static_cast<std::size_t>(interleaved * divide_up(length, segment))};
  }

  __device__ bool locate(const Grid& grid, Share& share) const {
    int row = 0;
    if (!grid.locate(share.group, row)) return false;
    share.line = row % interleaved;
    share.first = row / interleaved * segment;
    share.end = lesser(share.first + segment, length);
    return true;
  }

  [[nodiscard]] __device__ int row(const Share& share, int index) const {
    return fold(index, length, border) * interleaved + share.line;
  }
};

// An exact sum of floats takes 20 registers.
template <class Sample>
constexpr int kSumGroup = std::is_floating_point_v<Sample> ? 1 : 4;
constexpr int kExtremeGroup = 4;

template <class Sample, bool kIsFirst, class In, class Out>
__global__ void sum_windows(Grid grid, Lines lines, Rows<const In> input, Rows<Out> output) {
  constexpr int kCount = kSumGroup<Sample>;
  Lines::Share share{};
  if (!lines.locate(grid, share)) return;
  const auto load = [&](int i) {
    return load_pack<kCount>(input[lines.row(share, i)], share.group);
  };
  const BoxMean<Sample> math{lines.radius};
  RunningSum<In> sums[kCount] = {};
  for (int i = share.first - lines.radius; i < share.first + lines.radius; ++i) {
    const auto entering = load(i);
#pragma unroll
    for (int k = 0; k < kCount; ++k) sums[k].enter(entering.samples[k]);
  }
  for (int i = share.first; i < share.end; ++i) {
    const auto entering = load(i + lines.radius);
    const auto leaving = load(i - lines.radius);
    Pack<Out, kCount> results;
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      sums[k].enter(entering.samples[k]);
      if constexpr (kIsFirst) {
        results.samples[k] = math.partial(sums[k]);
      } else {
        results.samples[k] = math.result(sums[k]);
      }
      sums[k].leave(leaving.samples[k]);
    }
    store_pack(output[lines.row(share, i)], share.group, results);
  }
}

// Van Herk's method. A segment is as long as the window, so all of its windows hold its middle
// sample: one running extreme goes up from there, and another goes down.
template <class Sample>
__global__ void extreme_windows(Grid grid, Lines lines, Extreme extreme, Rows<const Sample> input,
                                Rows<Sample> output) {
  using Samples = Pack<Sample, kExtremeGroup>;
  Lines::Share share{};
  if (!lines.locate(grid, share)) return;
  const auto load = [&](const auto& rows, int i) {
    return load_pack<kExtremeGroup>(rows[lines.row(share, i)], share.group);
  };
  const auto pick = [extreme](Samples a, const Samples& b) {
#pragma unroll
    for (int k = 0; k < kExtremeGroup; ++k) {
      a.samples[k] = extreme == Extreme::kLowest ? lesser(a.samples[k], b.samples[k])
                                                 : greater(a.samples[k], b.samples[k]);
    }
    return a;
  };
  const Samples middle = load(input, share.first + lines.radius);
  Samples running = middle;
  for (int i = share.first + lines.segment - 1; i >= share.first; --i) {
    running = pick(running, load(input, i - lines.radius));
    if (i < share.end) store_pack(output[lines.row(share, i)], share.group, running);
  }
  running = middle;
  for (int i = share.first + 1; i < share.end; ++i) {
    running = pick(running, load(input, i + lines.radius));
    store_pack(output[lines.row(share, i)], share.group, pick(running, load(output, i)));
  }
}

// Moves samples by their size alone.
template <class Word>
struct Transpose {
  using Input = Word;
  static constexpr Reads kReads = Reads::kDirect;

  __device__ void operator()(const DirectWindow<Word>& at, const Strip& strip) const {
    const Word* source = at.image.template row<Word>(strip.column);
#pragma unroll
    for (int row = 0; row < kStripRows; row += kQuad) {
      if (strip.top + row >= at.image.width * at.image.channels) continue;
      const auto pack = load_pack<kQuad>(source, (strip.top + row) / kQuad);
#pragma unroll
      for (int i = 0; i < kQuad; ++i) strip.put(row + i, pack.samples[i]);
    }
  }
};

DeviceImagePtr transpose(Stream& stream, const DeviceImage& input, const Shape& result,
                         const PointRun& after) {
  const PointRun nothing;
  const TilePass pass{input, nothing, 0, Border::kReplicate, result, after};
  if (input.shape.type == Type::kU8) return run_filter(stream, pass, Transpose<std::uint8_t>{});
  if (input.shape.type == Type::kU16) return run_filter(stream, pass, Transpose<std::uint16_t>{});
  return run_filter(stream, pass, Transpose<std::uint32_t>{});
}

// `slide(matrix, lines, is_first)` returns a matrix of the same size.
template <class Slide>
DeviceImagePtr slide_both_ways(Stream& stream, const DeviceImage& input, const TilePass& pass,
                               const Slide& slide) {
  const Shape& shape = input.shape;
  const auto lines = [&](int length, int interleaved) {
    return Lines{length, interleaved, pass.radius, 2 * pass.radius + 1, pass.border};
  };
  DeviceImagePtr matrix = slide(input, lines(shape.height, 1), true);
  matrix = transpose(stream, *matrix,
                     {matrix->shape.type, shape.height, shape.width * shape.channels, 1}, {});
  matrix = slide(*matrix, lines(shape.width, shape.channels), false);
  return transpose(stream, *matrix, pass.result, pass.after);
}

template <class Sample, bool kIsFirst, class In, class Out>
DeviceImagePtr sum_columns(Stream& stream, const DeviceImage& matrix, Lines lines) {
  // A segment starts by summing a whole window, which a short one would not repay.
  lines.segment = std::max(lines.segment, 32);
  DeviceImagePtr result = stream.allocate(matrix.shape.with(kTypeOf<Out>));
  launch(stream, sum_windows<Sample, kIsFirst, In, Out>,
         lines.grid(matrix.shape.width * matrix.shape.channels, kSumGroup<Sample>), lines,
         matrix.rows<const In>(), result->rows<Out>());
  return result;
}

}  // namespace

DeviceImagePtr box_mean(Stream& stream, const TilePass& pass) {
  if (DeviceImagePtr result = mean_in_swaths(stream, pass)) return result;
  return with_sample_type(pass.input.shape.type, [&]<class Sample>(Sample) {
    using Partial = typename BoxMean<Sample>::Partial;
    return slide_both_ways(
        stream, pass.input, pass, [&](const DeviceImage& matrix, Lines lines, bool is_first) {
          return is_first ? sum_columns<Sample, true, Sample, Partial>(stream, matrix, lines)
                          : sum_columns<Sample, false, Partial, Sample>(stream, matrix, lines);
        });
  });
}

DeviceImagePtr square_extreme(Stream& stream, const TilePass& pass, Extreme extreme) {
  const DeviceImagePtr unpacked = pass.input.shape.type == Type::kMask
                                      ? map_pixels(stream, pass.input, {}, Type::kU8)
                                      : nullptr;
  const auto slide = [&](const DeviceImage& matrix, Lines lines, bool /*is_first*/) {
    // A window that already covers the whole line gains nothing by growing.
    lines.radius = std::min(lines.radius, lines.length - 1);
    lines.segment = 2 * lines.radius + 1;
    DeviceImagePtr result = stream.allocate(matrix.shape);
    with_sample_type(matrix.shape.type, [&]<class Sample>(Sample) {
      launch(stream, extreme_windows<Sample>,
             lines.grid(matrix.shape.width * matrix.shape.channels, kExtremeGroup), lines, extreme,
             matrix.rows<const Sample>(), result->rows<Sample>());
    });
    return result;
  };
  return slide_both_ways(stream, unpacked ? *unpacked : pass.input, pass, slide);
}

}  // namespace cytomill::gpu
