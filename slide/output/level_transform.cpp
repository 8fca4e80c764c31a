#include "slide/output/level_transform.h"

#include <algorithm>
#include <cmath>

namespace cytomill::slide {

void LevelTransform::apply(Table& objects) const {
  if (changes_nothing() || std::ranges::count(objects.columns, Role::kLabel, &Column::role) == 0)
    return;
  const auto transform_axis = [&](Role centre, Role start, Role length, int offset) {
    // Pixels' centres lie on whole numbers.
    const double shift = offset * downsample + (downsample - 1) / 2;
    for (double& position : objects.cells<double>(centre)) position = position * downsample + shift;
    std::vector<std::int64_t>& starts = objects.cells<std::int64_t>(start);
    std::vector<std::int64_t>& lengths = objects.cells<std::int64_t>(length);
    const auto edge = [&](std::int64_t at) {
      return std::llround(static_cast<double>(at + offset) * downsample);
    };
    for (std::size_t i = 0; i < starts.size(); ++i) {
      lengths[i] = edge(starts[i] + lengths[i]) - edge(starts[i]);
      starts[i] = edge(starts[i]);
    }
  };
  transform_axis(Role::kX, Role::kLeft, Role::kWidth, corner.x);
  transform_axis(Role::kY, Role::kTop, Role::kHeight, corner.y);

  for (Column& column : objects.columns) {
    const bool is_area = column.unit == Unit::kSquarePixel;
    if (column.role != Role::kNone || (column.unit != Unit::kPixel && !is_area)) continue;
    const auto scale = [&]<class Cell>(std::vector<Cell>& cells) {
      for (Cell& cell : cells) {
        const double scaled = static_cast<double>(cell) * downsample * (is_area ? downsample : 1);
        cell = static_cast<Cell>(std::is_integral_v<Cell> ? std::round(scaled) : scaled);
      }
    };
    std::visit(scale, column.cells);
  }
}

void LevelTransform::apply(Outline& outline) const {
  if (changes_nothing()) return;
  const auto edge = [&](int at) { return static_cast<int>(std::lround(at * downsample)); };
  for (Polygon& polygon : outline) {
    for (Ring& ring : polygon) {
      for (Point& point : ring) point = {edge(point.x + corner.x), edge(point.y + corner.y)};
    }
  }
}

}  // namespace cytomill::slide
