#include "codec/pixel_size.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <string>

#include "core/base/text.h"

namespace cytomill {

void set_pixel_size(PixelSize size, Source& source) {
  constexpr double kTolerance = 0.01;
  if (!is_pixel_size(size.x)) return;
  if (is_pixel_size(size.y) && std::abs(size.y / size.x - 1) > kTolerance) {
    source.warnings.push_back(fmt::format(
        "the file's pixels are not square ({:.4g} by {:.4g} um), so their size is not used", size.x,
        size.y));
  } else {
    source.pixel_size_um = size.x;
  }
}

double micrometres_in(std::string_view unit) {
  static const std::map<std::string, double> lengths = {
      {"um", 1},     {"\u00B5m", 1},    {"\u03BCm", 1},    {"\xB5m", 1},     {"\\u00b5m", 1},
      {"micron", 1}, {"micrometer", 1}, {"micrometre", 1}, {"\u00C5", 1e-4}, {"pm", 1e-6},
      {"nm", 1e-3},  {"mm", 1e3},       {"cm", 1e4},       {"m", 1e6},       {"meter", 1e6}};
  if (unit.ends_with('s')) unit.remove_suffix(1);
  const auto found = lengths.find(lowercase(unit));
  return found == lengths.end() ? 0 : found->second;
}

double decimal_in(std::string_view text) {
  constexpr std::size_t kLongest = 64;
  std::string digits(text.substr(std::min(text.find_first_not_of(' '), text.size()), kLongest));
  std::ranges::replace(digits, ',', '.');
  double number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return std::isfinite(number) ? number : 0;
}

}  // namespace cytomill
