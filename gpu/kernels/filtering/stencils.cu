#include <utility>

#include "gpu/kernels/filtering/swath_filters.h"
#include "gpu/kernels/filtering/tiles.cuh"
#include "gpu/runtime/step_context.h"
#include "pipeline/steps/edges.h"
#include "pipeline/steps/filters.h"

namespace cytomill::gpu {
namespace {

template <class Sample>
struct StencilFilter {
  using Input = Sample;
  static constexpr Reads kReads = Reads::kStaged;

  Stencil stencil;

  __device__ void operator()(const StagedWindow<Sample>& at, const Strip& strip) const {
    stencil.with_formula<Sample>([&](const auto& formula) {
      walk_3x3<Gradient<Sample>>(
          at, [&](int row, const auto& around) { strip.put(row, formula(around)); });
    });
  }
};

StageResult apply_stencil(const Call& call, const Stencil& stencil) {
  const TilePass pass = whole_pass(call, 1, stencil.border());
  if (DeviceImagePtr result = stencil_in_bands(call.stream, pass, stencil)) {
    return {std::move(result)};
  }
  return {with_sample_type(call.step.input_shape().type, [&]<class Sample>(Sample) {
    return run_filter(call.stream, pass, StencilFilter<Sample>{stencil});
  })};
}

}  // namespace

StageResult sharpen(const Call& call) {
  return apply_stencil(call, sharpen_stencil(call.step.arguments));
}

StageResult edge_filter(const Call& call) {
  return apply_stencil(call, edge_stencil(call.step.spec->name, call.step.arguments));
}

}  // namespace cytomill::gpu
