#include "codec/signature.h"

#include <algorithm>
#include <array>

namespace cytomill {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view kind;
  std::string_view pattern;  // '?' matches any byte.
};

constexpr std::array kSignatures = {
    Signature{"JPEG", "\xFF\xD8\xFF"sv},  Signature{"PNG", "\x89PNG"sv},
    Signature{"TIFF", "II*\0"sv},         Signature{"TIFF", "MM\0*"sv},
    Signature{"TIFF", "II+\0"sv},         Signature{"TIFF", "MM\0+"sv},
    Signature{"BMP", "BM????\0\0\0\0"sv}, Signature{"GIF", "GIF8?a"sv},
    Signature{"WebP", "RIFF????WEBP"sv},  Signature{"HEIC", "????ftypheic"sv},
};

}  // namespace

std::string_view image_file_kind(std::string_view start) {
  for (const auto& [kind, pattern] : kSignatures) {
    if (std::ranges::equal(pattern, start.substr(0, pattern.size()), [](char wanted, char found) {
          return wanted == '?' || wanted == found;
        })) {
      return kind;
    }
  }
  return {};
}

}  // namespace cytomill
