// The 3x3 operators.

#include <utility>

#include "gpu/kernels/filtering/swath_filters.h"
#include "gpu/kernels/filtering/tiles.cuh"
#include "gpu/shared.h"

namespace cytomill::gpu {
namespace {

template <class Sample>
struct StencilFilter {
  using Input = Sample;
  static constexpr Reads kReads = Reads::kShared;

  Stencil stencil;

  __device__ void operator()(const SharedWindow<Sample>& at, const Strip& strip) const {
    stencil.with_formula<Sample>([&](const auto& formula) {
      walk_3x3<Gradient<Sample>>(
          at, [&](int row, const auto& around) { strip.put(row, formula(around)); });
    });
  }
};

}  // namespace

StageResult apply_stencil(const StepContext& context, const Stencil& stencil) {
  const TilePass pass = whole_pass(context, 1, stencil.border());
  if (DeviceImagePtr result = stencil_in_swaths(context.stream, pass, stencil)) {
    return {std::move(result)};
  }
  return {with_sample_type(context.step.input_shape().type, [&]<class Sample>(Sample) {
    return run_filter(context.stream, pass, StencilFilter<Sample>{stencil});
  })};
}

}  // namespace cytomill::gpu
