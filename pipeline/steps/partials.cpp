#include "pipeline/steps/partials.h"

#include "core/image/order_statistics.h"
#include "pipeline/steps/families.h"

namespace cytomill {

Catalogue partial_steps() {
  static const std::vector<StepSpec> steps = [] {
    const auto step = [](const char* name, Accepts accepts,
                         Shape (*result)(const Shape&, const Arguments&),
                         Halo halo = fixed_halo<0>) {
      return StepSpec{.name = name,
                      .help = "",
                      .accepts = std::move(accepts),
                      .result = result,
                      .tiling = Tiling::local(halo),
                      .examples = {}};
    };
    return std::vector{step("count_bins", Accepts::any_image(), table_shape),
                       step("sum_samples", Accepts::any_image(), table_shape),
                       step("steepest_slope", Accepts::gray_image(), table_shape, fixed_halo<1>),
                       step("flood", Accepts::mask(), same_shape),
                       step("find_runs", Accepts::labels(), table_shape),
                       step("measure_tile", Accepts::labels(), table_shape)};
  }();
  return steps;
}

bool PartialRequest::is_cut(Label label, const ShapeSums& sums) const {
  return touches_rim(sums, tile()) || (label < lies_elsewhere.size() && lies_elsewhere[label] != 0);
}

std::vector<double> PartialRequest::row_of(CutObject& object) const {
  if (criteria) {
    const bool passes =
        criteria->pass(columns, object.label, object.shape, object.intensities.data());
    return {passes ? kObjectIsKept : kObjectIsDropped};
  }
  std::vector<double> row(columns.count());
  columns.of(object.label, object.shape, object.intensities.data(),
             [&](int column, double value) { row[column] = value; });
  int column = columns.first_median();
  for (std::vector<float>& samples : object.samples) row[column++] = median_of<float>(samples);
  if (columns.has_parent) row[column] = commonest_label(object.parents);
  return row;
}

Rect counted_area(const Step& step) {
  return step.partial ? step.partial->inner : Rect::of(step.input_shape());
}

Point corner_of(const Step& step) {
  return step.partial ? step.partial->corner : Point{};
}

}  // namespace cytomill
