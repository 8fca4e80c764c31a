#include "codec/jpeg/jpeg.h"

#include "codec/exif.h"
#include "tests/fuzz/checks.h"

namespace cytomill::fuzz {
namespace {

// The GPU sizes its buffers by this, and its engines read these bytes.
void check_plain(std::string_view file, const Shape& stored) {
  const std::optional<PlainJpeg> plain = as_plain_jpeg(file);
  if (!plain) return;
  require(plain->stored == stored, "a plain file has the shape that was inspected");
  require(plain->bytes.data() == file.data() && plain->bytes.size() <= file.size() &&
              plain->bytes.ends_with("\xFF\xD9"),
          "a plain file is the start of the file, up to an end marker");
  require(is_accepted([&] { decode_jpeg(file, std::pmr::new_delete_resource()); }),
          "libjpeg-turbo accepts every file that the engines are given");
  const auto [x, y] = plain->subsampling;
  require(x >= 1 && x <= 2 && y >= 1 && y <= 2, "chroma is at full or half size");
}

void check_file(std::string_view file) {
  checked_decode(file);
  Shape stored;
  if (is_accepted([&] { stored = inspect_jpeg(file).shape; }) && stored.pixels() <= kMaxPixels) {
    check_plain(file, stored);
  }
}

// Alone, a block ends where its memory does, so that ASan sees a read past it.
void check_exif(std::string_view block) {
  const int orientation = exif_orientation(block);
  require(orientation >= 1 && orientation <= 8, "the orientation is 1 to 8");
}

}  // namespace
}  // namespace cytomill::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes = cytomill::fuzz::as_text(data, size);
  if (bytes.starts_with("\xFF\xD8")) {
    cytomill::fuzz::check_file(bytes);
  } else {
    cytomill::fuzz::check_exif(bytes);
  }
  return 0;
}
