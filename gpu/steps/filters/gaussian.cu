// gaussian, as a separable filter: in one kernel if a tile and its halo fit in shared memory, and
// else in two.

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "core/math/pixel.h"
#include "gpu/kernels/filtering/swath_filters.h"
#include "gpu/kernels/filtering/tiles.cuh"
#include "gpu/runtime/step_table.h"
#include "pipeline/steps/gaussian.h"

namespace cytomill::gpu {
namespace {

// A long kernel's taps are taken this many at a time. A row's stride is a whole number of them.
constexpr int kGroup = 4;

// Passed by value, so that streams share no state. The zeros that pad them change no sum.
template <class Sample, int kMaxRadius>
struct Taps {
  using Tap = typename Smoothing<Sample>::Tap;

  // With `before` zeros in front.
  explicit Taps(const std::vector<Tap>& taps, int before = 0)
      : reach(before + static_cast<int>(taps.size() / 2)),
        count(before + static_cast<int>(taps.size())) {
    std::copy(taps.begin(), taps.end(), weights + before);
  }

  int reach;  // The index of the centre.
  int count;
  Tap weights[2 * (kMaxRadius + kGroup)]{};
};

template <class Sample>
using LongTaps = Taps<Sample, kMaxGaussianRadius>;

// Makes kStripRows sums along a line, each with its terms in the order of the taps. `read(i)` gives
// kGroup samples from the place i on, which is 0 at the first result.
template <class Sum, class Sample, class Read>
__device__ void sum_along(const LongTaps<Sample>& taps, const Read& read, Sum (&sums)[kStripRows]) {
  constexpr int kPacks = kStripRows / kGroup + 1;
  decltype(read(0)) window[kPacks];
#pragma unroll
  for (int i = 1; i < kPacks; ++i) window[i] = read((i - 1) * kGroup - taps.reach);
#pragma unroll 3
  for (int first = 0; first < taps.count; first += kGroup) {
#pragma unroll
    for (int i = 1; i < kPacks; ++i) window[i - 1] = window[i];
    window[kPacks - 1] = read(first + kStripRows - taps.reach);
#pragma unroll
    for (int k = 0; k < kGroup; ++k) {
      const Sum tap = taps.weights[first + k];
#pragma unroll
      for (int i = 0; i < kStripRows; ++i) {
        sums[i] += tap * window[(i + k) / kGroup].samples[(i + k) % kGroup];
      }
    }
  }
}

// The first of two passes. The taps' radius is a whole number of groups, so that reads are aligned.
template <class Sample, class Math = Smoothing<Sample>>
__global__ void smooth_rows(Grid grid, Rows<const Sample> input, int channels,
                            const __grid_constant__ LongTaps<Sample> taps,
                            Rows<typename Math::Partial> partial) {
  int item = 0;
  int y = 0;
  if (!grid.locate(item, y)) return;
  const Sample* row = input[y] + item % channels;
  const int left = item / channels * kStripRows;
  typename Math::Sum sums[kStripRows] = {};
  const auto read = [&](int dx) {
    const int x = left + dx;
    if (channels == 1 && x >= 0 && x + kGroup <= input.width) {
      return load_pack<kGroup>(row, x / kGroup);
    }
    Pack<Sample, kGroup> pack;
#pragma unroll
    for (int i = 0; i < kGroup; ++i) pack.samples[i] = row[reflect(x + i, input.width) * channels];
    return pack;
  };
  sum_along(taps, read, sums);
  auto* results = partial[y] + item % channels;
#pragma unroll
  for (int first = 0; first < kStripRows; first += kGroup) {
    Pack<typename Math::Partial, kGroup> pack;
#pragma unroll
    for (int i = 0; i < kGroup; ++i) {
      const int x = left + first + i;
      pack.samples[i] = Math::partial(sums[first + i]);
      if (channels > 1 && x < input.width) results[x * channels] = pack.samples[i];
    }
    if (channels == 1 && left + first < input.width) {
      store_pack(results, (left + first) / kGroup, pack);
    }
  }
}

// Adds one row of partial sums to each result of a strip that it reaches. Rows come from the top,
// so each result gets its terms in the order of the taps.
template <class Sum, class Tap, class Partial>
__device__ void add_row(Sum (&sums)[kStripRows], const Tap* taps, int radius, int dy,
                        Partial partial) {
#pragma unroll
  for (int row = 0; row < kStripRows; ++row) {
    const int k = dy - row + radius;
    if (k >= 0 && k <= 2 * radius) sums[row] += Sum{taps[k]} * partial;
  }
}

template <class Math>
__device__ void put_results(const typename Math::Sum (&sums)[kStripRows], const Strip& strip) {
#pragma unroll
  for (int row = 0; row < kStripRows; ++row) strip.put(row, Math::result(sums[row]));
}

// The second of two passes.
template <class Sample, class Math = Smoothing<Sample>>
struct SmoothColumns {
  using Input = typename Math::Partial;
  static constexpr Reads kReads = Reads::kDirect;
  using ReadsOneColumn = void;

  LongTaps<Sample> taps;

  __device__ void operator()(const DirectWindow<Input>& at, const Strip& strip) const {
    typename Math::Sum sums[kStripRows] = {};
    const auto sum_with = [&](const auto& row_at) {
      const auto read = [&](int dy) {
        Pack<Input, kGroup> pack;
#pragma unroll
        for (int i = 0; i < kGroup; ++i) {
          pack.samples[i] = at.image.template row<Input>(row_at(strip.top + dy + i))[strip.column];
        }
        return pack;
      };
      sum_along(taps, read, sums);
    };
    const int height = at.image.height;
    if (strip.top >= taps.reach && strip.top + taps.reach + kStripRows + kGroup <= height) {
      sum_with([](int y) { return y; });
    } else {
      sum_with([height](int y) { return reflect(y, height); });
    }
    put_results<Math>(sums, strip);
  }
};

// Both passes at once, for a short kernel.
template <class Sample, class Math = Smoothing<Sample>>
struct Smooth {
  using Input = Sample;
  static constexpr Reads kReads = Reads::kShared;

  Taps<Sample, kMaxSharedRadius> taps;

  __device__ void operator()(const SharedWindow<Sample>& at, const Strip& strip) const {
    run<kMaxSharedRadius>(at, strip);
  }

  // Each radius gets its own unrolled code.
  template <int kRadius>
  __device__ void run(const SharedWindow<Sample>& at, const Strip& strip) const {
    using Sum = typename Math::Sum;
    if constexpr (kRadius > 0) {
      if (taps.reach < kRadius) {
        run<kRadius - 1>(at, strip);
        return;
      }
    }
    Sum sums[kStripRows] = {};
#pragma unroll
    for (int dy = -kRadius; dy < kStripRows + kRadius; ++dy) {
      const auto row = at.row(dy);
      Sum sum = 0;
#pragma unroll
      for (int k = 0; k <= 2 * kRadius; ++k) sum += Sum{taps.weights[k]} * row(k - kRadius);
      add_row(sums, taps.weights, kRadius, dy, Math::partial(sum));
    }
    put_results<Math>(sums, strip);
  }
};

template <class Sample>
DeviceImagePtr smooth(const StepContext& context) {
  using Partial = typename Smoothing<Sample>::Partial;
  const auto weights = gaussian_taps<Sample>(context.step.arguments);
  const int radius = static_cast<int>(weights.size() / 2);
  const Shape& shape = context.step.shape;
  const TilePass pass = whole_pass(context, radius, Border::kReflect);
  if constexpr (std::is_same_v<Sample, std::uint8_t>) {
    if (DeviceImagePtr result = smooth_in_swaths(context.stream, pass, weights)) return result;
  }
  if (fits_shared_memory(shape, shape, radius)) {
    return run_filter(context.stream, pass,
                      Smooth<Sample>{Taps<Sample, kMaxSharedRadius>(weights)});
  }
  const DeviceImagePtr partial = context.stream.allocate(shape.with(kTypeOf<Partial>));
  launch(context.stream, smooth_rows<Sample>,
         Grid(divide_up(shape.width, kStripRows) * shape.channels, shape.height),
         context.input.rows<const Sample>(), shape.channels,
         LongTaps<Sample>(weights, round_up(radius, kGroup) - radius), partial->rows<Partial>());
  return run_filter(context.stream, {*partial, {}, radius, Border::kReflect, shape, context.after},
                    SmoothColumns<Sample>{LongTaps<Sample>(weights)});
}

StageResult gaussian(const StepContext& context) {
  return {with_sample_type(context.step.shape.type,
                           [&]<class Sample>(Sample) { return smooth<Sample>(context); })};
}

// A kernel that is too wide for shared memory takes two passes, with partial sums between them.
Scratch gaussian_scratch(const Step& step) {
  return {fits_shared_memory(step.shape, step.shape, step.halo()) ? 0
                                                                  : 4 * padded_samples_of(step)};
}

}  // namespace

std::vector<StepEntry> steps_in_gaussian() {
  return {{"gaussian", gaussian, Fuses::kAround, gaussian_scratch}};
}

}  // namespace cytomill::gpu
