// median, on tiles in shared memory.

#include <type_traits>

#include "gpu/kernels/filtering/tiles.cuh"
#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {
namespace {

template <class T>
__device__ void order(T& low, T& high) {
  const T least = lesser(low, high);
  high = greater(low, high);
  low = least;
}

// Forgetful selection. Of more than half the samples, neither the lowest nor the highest can be the
// median, so both make way for the next one. It has no branches, and stays in registers.
template <int kHeld, int kUnread, class T, int kRoom, class Read>
__device__ T select_median(T (&held)[kRoom], const Read& read) {
#pragma unroll
  for (int i = 0; i < kHeld / 2; ++i) order(held[i], held[kHeld - 1 - i]);
#pragma unroll
  for (int i = 1; i <= (kHeld - 1) / 2; ++i) order(held[0], held[i]);
#pragma unroll
  for (int i = kHeld / 2; i < kHeld - 1; ++i) order(held[i], held[kHeld - 1]);
  if constexpr (kUnread == 0) {
    return held[1];
  } else {
    held[0] = read(kUnread - 1);
    return select_median<kHeld - 1, kUnread - 1>(held, read);
  }
}

template <class Sample>
struct Median {
  using Input = Sample;
  static constexpr Reads kReads = Reads::kShared;

  int radius;

  __device__ void operator()(const SharedWindow<Sample>& at, const Strip& strip) const {
    if (radius == 1) run<1>(at, strip);
    if (radius == 2) run<2>(at, strip);
    if (radius == 3) run<3>(at, strip);
  }

  template <int kRadius>
  __device__ static void run(const SharedWindow<Sample>& at, const Strip& strip) {
    using Register = std::conditional_t<std::is_floating_point_v<Sample>, float, int>;
    constexpr int kSide = 2 * kRadius + 1;
    constexpr int kHeld = kSide * kSide / 2 + 2;
    constexpr int kUnread = kSide * kSide - kHeld;
#pragma unroll 1
    for (int row = 0; row < kStripRows; ++row) {
      const auto read = [&](int i) -> Register {
        return at.row(row + i / kSide - kRadius)(i % kSide - kRadius);
      };
      Register held[kHeld];
#pragma unroll
      for (int i = 0; i < kHeld; ++i) held[i] = read(kUnread + i);
      strip.put(row, static_cast<Sample>(select_median<kHeld, kUnread>(held, read)));
    }
  }
};

StageResult median(const StepContext& context) {
  const int radius = context.step.arguments.integer("radius");
  return {with_sample_type(as_samples(context.step.shape).type, [&]<class Sample>(Sample) {
    return run_filter(context.stream, whole_pass(context, radius, Border::kReplicate),
                      Median<Sample>{radius});
  })};
}

Scratch median_scratch(const Step& step) {
  return {step.shape.type == Type::kMask ? padded_pixels_of(step) : 0};
}

}  // namespace

std::vector<StepEntry> steps_in_median() {
  return {{"median", median, Fuses::kAround, median_scratch}};
}

}  // namespace cytomill::gpu
