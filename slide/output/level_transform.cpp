#include "slide/output/level_transform.h"

#include <algorithm>
#include <cmath>

namespace cytomill::slide {
namespace {

template <class Cell>
std::vector<Cell>& cells_of(Table& table, const char* name) {
  return std::get<std::vector<Cell>>(std::ranges::find(table.columns, name, &Column::name)->cells);
}

}  // namespace

void LevelTransform::apply(Table& objects) const {
  if (changes_nothing() || objects.columns.front().name != "label") return;
  const auto transform_axis = [&](const char* centre, const char* start, const char* length,
                                  int offset) {
    // Pixels' centres lie on whole numbers.
    const double shift = offset * downsample + (downsample - 1) / 2;
    for (double& position : cells_of<double>(objects, centre))
      position = position * downsample + shift;
    std::vector<std::int64_t>& starts = cells_of<std::int64_t>(objects, start);
    std::vector<std::int64_t>& lengths = cells_of<std::int64_t>(objects, length);
    const auto edge = [&](std::int64_t at) {
      return std::llround(static_cast<double>(at + offset) * downsample);
    };
    for (std::size_t i = 0; i < starts.size(); ++i) {
      lengths[i] = edge(starts[i] + lengths[i]) - edge(starts[i]);
      starts[i] = edge(starts[i]);
    }
  };
  transform_axis("x", "left", "width", corner.x);
  transform_axis("y", "top", "height", corner.y);
  for (std::int64_t& area : cells_of<std::int64_t>(objects, "area")) {
    area = std::llround(static_cast<double>(area) * downsample * downsample);
  }
  for (const char* name : {"perimeter", "major_axis", "minor_axis", "thickness"}) {
    for (double& length : cells_of<double>(objects, name)) length *= downsample;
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
