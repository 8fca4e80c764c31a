#include "codec/tiff_metadata.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <pugixml.hpp>
#include <string>
#include <vector>

#include "core/text.h"

namespace cytomill {
namespace {

constexpr std::string_view kImageJ = "ImageJ=";
// Parsed, it can take 25 times the memory.
constexpr std::size_t kMaxXmlBytes = std::size_t{4} << 20;

// 0 for a unit that no microscope uses, such as the inch or the pixel.
double micrometres_in(std::string_view unit) {
  static const std::map<std::string, double> lengths = {
      {"um", 1},     {"\u00B5m", 1},    {"\u03BCm", 1},    {"\xB5m", 1},     {"\\u00b5m", 1},
      {"micron", 1}, {"micrometer", 1}, {"micrometre", 1}, {"\u00C5", 1e-4}, {"pm", 1e-6},
      {"nm", 1e-3},  {"mm", 1e3},       {"cm", 1e4},       {"m", 1e6},       {"meter", 1e6}};
  if (unit.ends_with('s')) unit.remove_suffix(1);
  const auto found = lengths.find(lowercase(unit));
  return found == lengths.end() ? 0 : found->second;
}

// From the end of `key` to the end of its line.
std::string_view text_after(std::string_view text, std::string_view key) {
  const std::size_t start = text.find(key);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + key.size());
  return text.substr(0, text.find_first_of("\r\n"));
}

// 0 if the text does not start with one.
template <class Number>
Number number_in(std::string_view text) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// Bio-Formats writes ImageJ's header with no unit, and leaves that to the resolution's own tag.
PixelSize from_imagej(const TiffMetadata& metadata) {
  std::string_view x_unit = text_after(metadata.description, "\nunit=");
  if (x_unit.empty() && metadata.per_centimetre) x_unit = "cm";
  const std::string_view y_unit = text_after(metadata.description, "\nyunit=");
  const auto size = [](std::string_view unit, double resolution) {
    return resolution > 0 ? micrometres_in(unit) / resolution : 0;
  };
  return {size(x_unit, metadata.x_resolution),
          size(y_unit.empty() ? x_unit : y_unit, metadata.y_resolution)};
}

// Whatever namespace prefix they have.
std::vector<pugi::xml_node> children(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node child : parent) {
    const std::string_view full = child.name();
    if (full.substr(full.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

// A data set may span several files, each of which describes all of it.
bool covers(pugi::xml_node tiff_data, int directory, std::string_view this_file) {
  for (const pugi::xml_node file : children(tiff_data, "UUID")) {
    if (file.child_value() != this_file) return false;
  }
  const pugi::xml_attribute first = tiff_data.attribute("IFD");
  const long long count =
      tiff_data.attribute("PlaneCount").as_int(first.empty() ? std::numeric_limits<int>::max() : 1);
  return directory >= first.as_int() && directory < first.as_int() + count;
}

// The Pixels element of the series that holds the directory, or else of the first series, unless
// the right one may be in a part that was not read.
pugi::xml_node series_of(pugi::xml_node ome, int directory, bool is_whole) {
  const std::string_view this_file = ome.attribute("UUID").value();
  pugi::xml_node first;
  for (const pugi::xml_node image : children(ome, "Image")) {
    for (const pugi::xml_node pixels : children(image, "Pixels")) {
      if (first.empty()) first = pixels;
      for (const pugi::xml_node data : children(pixels, "TiffData")) {
        if (covers(data, directory, this_file)) return pixels;
      }
    }
  }
  return is_whole ? first : pugi::xml_node();
}

PixelSize from_ome(std::string_view xml, int directory) {
  pugi::xml_document document;
  document.load_buffer(xml.data(), std::min(xml.size(), kMaxXmlBytes));
  const pugi::xml_node pixels =
      series_of(document.document_element(), directory, xml.size() <= kMaxXmlBytes);
  const auto size = [&](const std::string& name) {
    return pixels.attribute(name.c_str()).as_double() *
           micrometres_in(pixels.attribute((name + "Unit").c_str()).as_string("um"));
  };
  return {size("PhysicalSizeX"), size("PhysicalSizeY")};
}

}  // namespace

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

int imagej_planes(const TiffMetadata& metadata) {
  if (!metadata.description.starts_with(kImageJ)) return 0;
  return number_in<int>(text_after(metadata.description, "\nimages="));
}

PixelSize pixel_size_of(const TiffMetadata& metadata, int directory) {
  const std::string_view description = metadata.description;
  if (description.starts_with(kImageJ)) return from_imagej(metadata);
  if (description.starts_with("Aperio") && directory == 0) {
    const auto size = number_in<double>(text_after(description, "|MPP = "));
    return {size, size};
  }
  if (description.find("OME") == std::string_view::npos) return {};
  return from_ome(description, directory);
}

}  // namespace cytomill
