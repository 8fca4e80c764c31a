#pragma once

// Reading and writing the XML description of an OME-TIFF file.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "codec/pixel_size.h"
#include "core/image/shape.h"
#include "core/image/source.h"

namespace cytomill {

// The most of a description that is read. Parsed, it can take 25 times the memory.
inline constexpr std::size_t kMaxOmeXmlBytes = std::size_t{4} << 20;

// What an OME-TIFF file's description says of the file's top-level directories, by their index.
class OmeXml {
 public:
  explicit OmeXml(std::string_view xml);

  // Each of the next two takes the series that holds the directory, or else the first series.
  [[nodiscard]] PixelSize pixel_size(int directory) const;
  [[nodiscard]] StackPosition position(int directory) const;
  // For each of that many directories: whether its series has a name that passes the test.
  [[nodiscard]] std::vector<bool> is_named(int directories, bool (*test)(std::string_view)) const;

 private:
  struct Series {
    std::string name;
    PixelSize pixel_size;
    std::string order;  // The order of Z, C and T, the fastest first.
    int slices;
    int channels;  // The channels that have planes of their own.
    int frames;
  };

  // Directories that hold planes of one series, in its order.
  struct Span {
    std::size_t series;
    int first_directory;
    int count;
    int z;
    int c;
    int t;
  };

  [[nodiscard]] const Span* span_of(int directory) const;

  std::vector<Series> series_;
  std::vector<Span> spans_;
};

// The description of a file that holds one plane of u8, u16, f32 or labels. `pixel_size_um` is 0 if
// it is not known.
std::string write_ome_xml(const Shape& shape, bool is_signed, double pixel_size_um);

}  // namespace cytomill
