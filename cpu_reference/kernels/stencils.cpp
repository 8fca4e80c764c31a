#include <type_traits>

#include "core/base/cancellation.h"
#include "cpu_reference/kernels/rows.h"
#include "cpu_reference/shared.h"

namespace cytomill::reference {
namespace {

template <class Sample, class Formula>
void apply_formula(const Image& input, Border border, const Formula& formula, Image& result) {
  using Around = Neighbourhood<Gradient<Sample>>;
  using Result = std::invoke_result_t<Formula, Around>;
  const int channels = input.channels();
  const int samples = input.width() * channels;
  for (int y = 0; y < input.height(); ++y) {
    cancellation_point(input.width());
    const std::vector<Sample> above = padded_row<Sample>(input, y - 1, 1, border);
    const std::vector<Sample> level = padded_row<Sample>(input, y, 1, border);
    const std::vector<Sample> below = padded_row<Sample>(input, y + 1, 1, border);
    auto* results = result.row<Result>(y);
    for (int i = 0; i < samples; ++i) {
      const auto three = [&](const std::vector<Sample>& row) {
        return typename Around::Row{row[i], row[i + channels], row[i + 2 * channels]};
      };
      results[i] = formula(Around{three(above), three(level), three(below)});
    }
  }
}

}  // namespace

Image apply_stencil(const Image& input, const Stencil& stencil) {
  Image result(input.shape().with(stencil.is_signed ? Type::kF32 : input.type()));
  with_sample_type(input.type(), [&]<class Sample>(Sample) {
    stencil.with_formula<Sample>([&](const auto& formula) {
      apply_formula<Sample>(input, stencil.border(), formula, result);
    });
  });
  return result;
}

}  // namespace cytomill::reference
