#include "network/resampling.h"

#include <algorithm>

namespace cytomill::network {
namespace {

std::int64_t divide_down(std::int64_t value, std::int64_t divisor) {
  return (value < 0 ? value - divisor + 1 : value) / divisor;
}

// A box spans one more source pixel unless its ends always fall between two.
int taps_for(int source_pixel, int target_pixel) {
  if (target_pixel % source_pixel == 0) return target_pixel / source_pixel;
  return divide_up(target_pixel, source_pixel) + 1;
}

// Lengths here are in half units, so that centres are whole numbers.
void add_entry(int source_pixel, int target_pixel, int target, std::vector<std::int32_t>& entries) {
  const std::int64_t source = 2 * source_pixel;
  const std::int64_t box = 2 * std::max(source_pixel, target_pixel);
  const std::int64_t start = (2 * std::int64_t{target} + 1) * target_pixel - box / 2;
  const std::int64_t first = divide_down(start, source);
  entries.push_back(static_cast<std::int32_t>(first));
  // Rounding the running total, and not each weight, keeps their sum exact.
  std::int64_t given = 0;
  for (int tap = 1; tap <= taps_for(source_pixel, target_pixel); ++tap) {
    const std::int64_t covered = std::min((first + tap) * source - start, box);
    const std::int64_t total = ((covered << kWeightBits) + box / 2) / box;
    entries.push_back(static_cast<std::int32_t>(total - given));
    given = total;
  }
}

}  // namespace

FilterTable::FilterTable(int source_pixel, int target_pixel, const Rect& targets)
    : targets_(targets), taps_(taps_for(source_pixel, target_pixel)) {
  entries_.reserve(static_cast<std::size_t>(targets.width() + targets.height()) * (taps_ + 1));
  for (int x = targets.left; x < targets.right; ++x)
    add_entry(source_pixel, target_pixel, x, entries_);
  for (int y = targets.top; y < targets.bottom; ++y)
    add_entry(source_pixel, target_pixel, y, entries_);
}

double FilterTable::most_bytes(int source_pixel, int target_pixel, const Rect& targets) {
  return 4.0 * (targets.width() + targets.height()) * (taps_for(source_pixel, target_pixel) + 1);
}

Filter FilterTable::filter(const std::int32_t* entries) const {
  const AxisFilter across{entries, targets_.left, taps_};
  return {across, {across[targets_.right], targets_.top, taps_}};
}

Rect FilterTable::sources_of(const Rect& targets) const {
  const auto [across, down] = filter();
  return {*across[targets.left], *down[targets.top], *across[targets.right - 1] + taps_,
          *down[targets.bottom - 1] + taps_};
}

Samples Samples::of(const void* pixels, const Shape& shape, Point corner) {
  return {static_cast<std::uint8_t*>(const_cast<void*>(pixels)),
          static_cast<std::ptrdiff_t>(shape.stride()),
          shape.channels,
          shape.channels,
          corner.x,
          corner.y,
          shape.width,
          shape.height};
}

Samples Samples::of(const Planes& planes, int channels) {
  return {reinterpret_cast<std::uint8_t*>(planes.cells),
          std::ptrdiff_t{planes.width} * kBlock,
          kBlock,
          channels,
          planes.left,
          planes.top,
          planes.width,
          planes.height};
}

}  // namespace cytomill::network
