#include "core/pixel_math.h"
#include "cpu_reference/steps.h"

namespace cytomill::reference {

Outcome gray(const Call& call) {
  const Image& input = call.input();
  if (input.channels() == 1) return {input.clone()};
  Image result(call.step.shape);
  with_sample_type(input.type(), [&]<class Sample>(Sample) {
    for (int y = 0; y < input.height(); ++y) {
      const auto* rgb = input.row<Sample>(y);
      for (int x = 0; x < input.width(); ++x, rgb += 3) {
        result.row<Sample>(y)[x] = luma(rgb[0], rgb[1], rgb[2]);
      }
    }
  });
  return {std::move(result)};
}

}  // namespace cytomill::reference
